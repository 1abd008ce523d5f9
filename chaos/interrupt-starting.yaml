description: SIGTERM comes at the task's first call.
needs: [queue]
steps:
  - {at: starting, do: interrupt}
