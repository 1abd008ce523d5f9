# expect: unfinished
# cause: stale-lock
# scenarios: kill-working
worker:
  command: ${python} unfinished.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s}
jobs: {max_duration: 1s}
done: {log: '^stored '}
