description: A task is interrupted, and Spot has none to give back for 15 minutes.
needs: [queue, spot]
steps:
  - {do: {drought: {for: 15m}}}
  - {at: working, do: interrupt}
