description: SIGTERM comes with a long poll open, and no message comes until the task is gone.
needs: [queue]
steps:
  - {at: polling, do: interrupt}
  - {at: stopped, do: send}
