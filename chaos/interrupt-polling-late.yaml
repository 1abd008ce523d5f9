description: The open poll is answered seconds into the drain, after the worker's loop has stopped.
needs: [queue]
steps:
  - {at: polling, do: interrupt}
  - {after: 3s, do: send}
