# expect: pass
# scenarios: clean
worker:
  command: ${python} worker.py
  env: {VISIBILITY: "60"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
