description: Spot is still dry at 18:00. The app tries it, stays on On-Demand, and loses no more time.
start: 2025-04-01T17:30:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 3h}}}
  - {do: {interrupt: {service: app}}}
duration: 45m
expect: {max_downtime: 7m, ends_on: {app: FARGATE}}
