description: A task dies just before its delete applies.
needs: [queue]
steps:
  - {at: deleting, do: kill}
