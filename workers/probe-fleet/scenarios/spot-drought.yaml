description: Ten workers lose every Spot task for 15 minutes. The On-Demand ones miss no cycle.
service: {desired_count: 10, scaling: {min_capacity: 10}}
jobs: {every: 60s}
steps:
  - {at: steady, do: {drought: {for: 15m}}}
  - {after: 20s, do: {interrupt: {provider: FARGATE_SPOT}}}
duration: 18m
expect: {min_running: 3, max_gap: 90s}
