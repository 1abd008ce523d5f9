description: A rolling deployment replaces every task, and jobs arrive before and after it.
needs: [queue]
steps:
  - {do: send}
  - {at: working, do: deploy}
  - {at: steady, do: send}
