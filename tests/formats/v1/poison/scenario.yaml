description: A message that can never be handled arrives ahead of the healthy ones.
steps:
- do:
    send:
      count: 1
      kind: poison
- do:
    send: {}
needs:
- queue
- poison
