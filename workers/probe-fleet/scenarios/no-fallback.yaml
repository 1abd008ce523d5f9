description: The fleet is at its smallest, and must keep its two workers through a drought.
service: {desired_count: 2}
jobs: {every: 60s, count: 2}
steps:
  - {at: steady, do: {drought: {for: 10m}}}
  - {after: 20s, do: {interrupt: {provider: FARGATE_SPOT}}}
expect: {min_running: 2}
