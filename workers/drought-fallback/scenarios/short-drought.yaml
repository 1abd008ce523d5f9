description: Spot takes every task and is dry for 3m40s. Each service must be back within a minute of its return.
start: 2025-04-01T10:00:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 3m40s}}}
  - {do: {interrupt: all}}
expect: {max_downtime: 4m40s, ends_on: FARGATE_SPOT}
