# expect: pass
# scenarios: interrupt-working
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: .., FIXED: "1"}
  stop_timeout: 30s
queue: {visibility_timeout: 2s, max_receive_count: 10}
jobs: {count: 1, max_duration: 5s}
done: {log: '^stored '}
