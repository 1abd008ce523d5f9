description: 'Found by spotdrill explore, as lost (gives-up-early).'
jobs: {count: 1}
steps:
  - {at: received, do: kill}
  - {at: received, when: redelivered, do: kill}
