description: A task dies just before its delete applies.
steps:
- at: deleting
  do:
    kill: {}
needs:
- queue
