description: The metadata reads STOPPED ten seconds before SIGTERM comes.
needs: [queue]
steps:
  - {at: working, do: {desired-stopped: {lead: 10s}}}
