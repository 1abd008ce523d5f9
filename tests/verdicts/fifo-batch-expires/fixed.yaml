# expect: pass
# scenarios: clean
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: .., FIXED: "1"}
  stop_timeout: 30s
queue: {fifo: true, visibility_timeout: 2s, max_receive_count: 10}
jobs: {count: 4, max_duration: 2s}
done: {log: '^stored '}
