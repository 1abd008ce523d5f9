description: Thirty days of 3000 endpoints, with a drought of about an hour each week.
needs: [simulate]
simulate:
  load: {jobs: 150, per: 60s, job_time: 4s}
  interruptions: {every: 7d}
  droughts: {every: 7d, for: 1h}
duration: 30d
expect: {max_delay: 1h}
