description: A task dies when SQS has handed over a message and the reply is still on its way.
needs: [queue]
steps:
  - {at: received, do: kill}
