description: A year of droughts and interruptions drawn from the seed.
needs: [simulate]
start: 2025-01-01T00:00:00+09:00
simulate:
  interruptions: {every: 14d}
  droughts: {every: 45d, for: 2h}
duration: 365d
