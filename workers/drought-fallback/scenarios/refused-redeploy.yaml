description: ECS refuses one UpdateService in a short drought. The state machine must see that, and try again.
start: 2025-04-01T10:00:00+09:00
steps:
  - {after: 20s, do: {drought: {for: 2m}}}
  - {do: {interrupt: {service: app}}}
  - {after: 40s, do: ecs-error}
expect: {max_downtime: 3m}
