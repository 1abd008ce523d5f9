description: SIGTERM comes with a long poll open, and then the jobs arrive.
steps:
- at: polling
  do:
    interrupt: {}
needs:
- queue
