description: The open poll is answered late in the drain, after the worker's loop has stopped.
needs: [queue]
steps:
  - {at: polling, do: interrupt}
  - {after: 3s, before: poll-ends, do: send}
