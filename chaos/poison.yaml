description: A message that can never be handled arrives ahead of the healthy ones.
needs: [queue, poison]
steps:
  - {do: {send: {count: 1, kind: poison}}}
  - {do: send}
