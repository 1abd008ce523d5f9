description: 'Found by spotdrill explore, as lost (batch-deleted-early).'
jobs: {count: 1}
steps:
  - {at: writing, do: interrupt}
