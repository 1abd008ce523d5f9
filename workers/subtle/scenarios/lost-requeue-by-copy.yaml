description: 'Found by spotdrill explore, as lost (requeue-by-copy).'
jobs: {count: 2}
steps:
  - {at: polling, do: interrupt}
  - {at: deleted, when: draining, nth: 2, do: kill}
