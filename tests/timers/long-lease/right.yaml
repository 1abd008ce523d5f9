# expect: pass
# scenarios: kill-working
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: ../../verdicts, LEASE: "60"}
  stop_timeout: 30s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
