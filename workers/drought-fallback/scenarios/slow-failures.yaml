description: In a drought of 30 minutes, ECS reports a failed placement only every two minutes.
start: 2025-04-01T10:00:00+09:00
assume: {placement_failure_after: 2m, retry_first: 2m10s}
steps:
  - {after: 20s, do: {drought: {for: 30m}}}
  - {do: {interrupt: {service: app}}}
expect: {max_downtime: 12m, alarms: {app-drought: fires}}
