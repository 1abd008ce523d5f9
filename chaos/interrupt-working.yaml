description: SIGTERM comes in the middle of a job.
needs: [queue]
steps:
  - {at: working, do: interrupt}
