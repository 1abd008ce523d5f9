description: A task dies just after its delete applies.
needs: [queue]
steps:
  - {at: deleted, do: kill}
