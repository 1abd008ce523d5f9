description: One zone's Spot tasks are reclaimed and the zone stays dry. The other two take the replacements.
service: {desired_count: 6, scaling: {min_capacity: 6}}
jobs: {every: 60s}
steps:
  - {at: steady, do: {drought: {zones: [a]}}}
  - {at: working, do: {interrupt: {zone: a}}}
duration: 8m
expect: {min_running: 4, max_gap: 90s, alarms: {low-worker-count: quiet}}
