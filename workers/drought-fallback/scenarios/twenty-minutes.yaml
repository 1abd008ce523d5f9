description: Spot is dry for 20 minutes. Each service moves to On-Demand, and chat is told.
start: 2025-04-01T10:00:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 20m}}}
  - {do: {interrupt: all}}
duration: 21m
expect: {max_downtime: 7m, ends_on: FARGATE, min_posts: 3}
