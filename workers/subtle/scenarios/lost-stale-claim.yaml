description: 'Found by spotdrill explore, as lost (stale-claim).'
jobs: {count: 1}
steps:
  - {at: written, do: kill}
