description: Ten minutes into a drought with no end, an operator raises the On-Demand base to 5.
service: {desired_count: 6, scaling: {min_capacity: 6}}
jobs: {every: 60s}
steps:
  - {at: steady, do: drought}
  - {after: 20s, do: {interrupt: {provider: FARGATE_SPOT}}}
  # As `aws ecs update-service --capacity-provider-strategy ... --force-new-deployment` does.
  - after: 10m
    do:
      deploy:
        capacity_providers: [{name: FARGATE, base: 5, weight: 1}, {name: FARGATE_SPOT, weight: 3}]
duration: 16m
expect: {min_running: 2, max_gap: 90s}
