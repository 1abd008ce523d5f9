description: 'Found by spotdrill explore, as overlap (heartbeat-stops-early).'
jobs: {count: 1}
service: {desired_count: 2}
steps:
  - {at: steady, do: send}
  - {at: working, do: interrupt}
