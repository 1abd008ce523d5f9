description: The workers hang while a backlog builds. The fleet scales out, clears it, and scales back in.
service: {env: {PROBE_SECONDS: 0}}
steps:
  - {at: steady, do: {freeze: {service: worker, for: 70s}}}
  - {do: {send: 220}}
jobs: {items: 1}
duration: 10m
expect: {max_delay: 3m, max_running: 9, alarms: {backlog-high: fires, backlog-low: fires, queue-backlog: quiet}}
