description: SQS delivers a message again before it has been deleted.
needs: [queue, standard-queue]
steps:
  - {at: working, do: redeliver}
