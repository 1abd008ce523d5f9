description: Two tasks in turn die with the same message, so a healthy job comes to its third receive.
needs: [queue, retries]
steps:
  - {at: received, do: kill}
  - {at: received, when: redelivered, do: kill}
