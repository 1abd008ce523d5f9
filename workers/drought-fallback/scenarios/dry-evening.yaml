description: Spot has nothing to launch at 18:00, but takes no running task. The services are best left alone.
start: 2025-04-01T17:55:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 1h}}}
duration: 20m
expect: {max_deployments: 0, ends_on: FARGATE_SPOT}
