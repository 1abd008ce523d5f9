description: 'Found by spotdrill explore, as lost (error-acknowledged).'
jobs: {count: 1}
allow: [crashed]
steps:
  - {at: writing, do: {write-error: {status: 400}}}
