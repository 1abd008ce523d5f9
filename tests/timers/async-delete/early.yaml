# expect: lost
# cause: delete-before-work
# scenarios: kill-deleted
worker:
  command: ${python} worker.py
  env: {MODE: early, JOB_SECONDS: "0.005"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
