# expect: lost
# cause: stale-claim
# scenarios: kill-working
worker:
  command: ${python} worker.py
  env: {MAX_AGE: "12"}
service: {launch_time: 2s}
queue: {visibility_timeout: 15s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
