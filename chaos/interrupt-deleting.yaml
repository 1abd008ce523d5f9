description: SIGTERM comes while a finished job's delete is on its way.
needs: [queue]
steps:
  - {at: deleting, do: interrupt}
