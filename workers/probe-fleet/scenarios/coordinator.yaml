description: The coordinator is killed, then redeployed beside itself. A cycle sent twice would show as duplicates.
services:
  worker: {desired_count: 2, env: {PROBE_SECONDS: 0}}
  coordinator:
    clock: real  # so its periods are short
    env: {CYCLE_SECONDS: 1, LEASE_SECONDS: 2, RENEW_SECONDS: 0.5}
    launch_time: 1s
    healthy_after: 3s
    minimum_healthy_percent: 100
    maximum_percent: 200
  reader: {env: {WINDOW_SECONDS: 1, READ_SECONDS: 2}}
steps:
  - {at: steady, do: {send: 1}}
  - {after: 2s, do: {kill: {service: coordinator}}}
  - {at: steady, do: {send: 1}}
  - {after: 3s, do: {deploy: {service: coordinator}}}
  - {at: steady, do: {send: 1}}
  - {after: 2s, do: {send: 1}}
expect: {max_duplicates: 0, max_gap: 15s}
