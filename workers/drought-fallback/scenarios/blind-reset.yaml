description: As dry-evening, with the published 18:00 reset sent straight to ECS, as it was meant to be.
start: 2025-04-01T17:55:00+09:00
automation:
  schedules:
    app-evening:
      expression: cron(0 18 ? * 2-6 *)
      timezone: Asia/Tokyo
      target:
        function: null
        arn: arn:aws:scheduler:::aws-sdk:ecs:updateService
        input:
          Cluster: tokyo
          Service: app
          ForceNewDeployment: true
          CapacityProviderStrategy: [{CapacityProvider: FARGATE_SPOT, Weight: 1}]
    admin-evening: &off {expression: cron(0 18 ? * 2-6 *), target: {function: switch}, enabled: false}
    cron-evening: *off
steps:
  - {after: 20s, do: {drought: {for: 1h}}}
duration: 20m
expect: {max_deployments: 0, ends_on: FARGATE_SPOT}
