description: SIGTERM comes during the only job, so a poll may still be open when the worker releases it.
needs: [queue]
steps:
  - {do: {send: {count: 1, kind: stuck}}}
  - {at: working, do: interrupt}
