description: A job outlasts the drain, so the worker must release it.
needs: [queue, stuck]
steps:
  - {do: {send: {count: 1, kind: stuck}}}
  - {at: working, do: interrupt}
