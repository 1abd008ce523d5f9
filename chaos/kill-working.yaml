description: A task dies in the middle of a job.
needs: [queue]
steps:
  - {at: working, do: kill}
