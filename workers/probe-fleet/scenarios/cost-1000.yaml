description: Thirty days of 1000 endpoints, in batches of 20 that take 4 s each.
needs: [simulate]
simulate:
  load: {jobs: 50, per: 60s, job_time: 4s}
  interruptions: {every: 7d}
duration: 30d
