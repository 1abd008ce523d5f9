description: A rolling deployment replaces every worker, misses no cycle and fires no alarm.
service: {scaling: {min_capacity: 4}}
jobs: {every: 60s}
steps:
  - {at: steady, do: {deploy: {env: {RELEASE: next}}}}
duration: 10m
expect: {min_running: 2, max_running: 8, max_gap: 90s, alarms: {low-worker-count: quiet, queue-backlog: quiet}}
