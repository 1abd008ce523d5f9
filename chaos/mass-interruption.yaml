description: Three tasks are at work when Spot takes them all.
needs: [queue]
service: {desired_count: 3}
steps:
  - {at: steady, do: send}
  - {at: working, do: {interrupt: all}}
