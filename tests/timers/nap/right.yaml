# expect: pass
# scenarios: kill-working interrupt-polling
worker:
  command: ${python} worker.py
  env: {MODE: right, NAP: "60"}
  stop_timeout: 30s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
