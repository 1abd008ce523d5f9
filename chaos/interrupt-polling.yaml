description: SIGTERM comes with a long poll open, and then the jobs arrive.
needs: [queue]
steps:
  - {at: polling, do: interrupt}
