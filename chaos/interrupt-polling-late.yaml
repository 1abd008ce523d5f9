description: The open poll's reply arrives seconds into the drain, after the worker's loop has stopped.
needs: [queue]
steps:
  - {at: received, do: interrupt, hold: 3s}
