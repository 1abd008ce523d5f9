description: SQS delivers a message again after it was deleted.
needs: [queue, standard-queue]
steps:
  - {at: deleted, do: redeliver}
