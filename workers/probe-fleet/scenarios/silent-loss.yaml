description: Four workers lose every Spot task in a drought, and the task-count alarm must say so.
service: {scaling: {min_capacity: 4}}
jobs: {every: 60s, count: 2}
steps:
  - {at: steady, do: {drought: {for: 12m}}}
  - {after: 20s, do: {interrupt: {provider: FARGATE_SPOT}}}
expect: {alarms: {low-worker-count: fires}}
