description: Spot is dry for two hours on a Saturday. The services move to On-Demand, and return on Monday at 18:00.
start: 2025-04-05T10:00:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 2h}}}
  - {do: {interrupt: all}}
duration: 2d8h10m
expect: {max_downtime: 7m, ends_on: FARGATE_SPOT, min_posts: 3}
