# expect: pass
# scenarios: kill-deleted kill-working
worker:
  command: ${python} worker.py
  env: {MODE: right, JOB_SECONDS: "0.005"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
