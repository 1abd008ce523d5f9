# expect: pass
# scenarios: kill-working kill-received
worker:
  command: ${python} worker.py
  env: {MAX_AGE: "86400"}
service: {launch_time: 2s}
queue: {visibility_timeout: 15s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
