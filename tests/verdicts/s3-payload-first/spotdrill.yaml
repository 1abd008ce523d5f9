# expect: unfinished
# cause: fails-when-redelivered
# prints: NoSuchKey
# scenarios: kill-deleting
worker:
  command: python worker.py
  env: {FIXED: "0"}
  stop_timeout: 30s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 2, max_duration: 2s, send: "python worker.py ${job.id}"}
done: {log: '^stored '}
resources: {buckets: [payloads]}
