description: Thirty days of 5000 endpoints, in batches of 20 that take 4 s each.
needs: [simulate]
simulate:
  load: {jobs: 250, per: 60s, job_time: 4s}
  interruptions: {every: 7d}
duration: 30d
