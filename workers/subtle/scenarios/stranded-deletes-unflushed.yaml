description: 'Found by spotdrill explore, as stranded (deletes-unflushed).'
jobs: {count: 3}
steps:
  - {at: received, nth: 3, do: interrupt}
