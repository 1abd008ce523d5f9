# expect: overlap
# cause: lease-too-short
# severity: warn
# prints: own VisibilityTimeout
# scenarios: clean
worker:
  command: ${python} worker.py
  env: {VISIBILITY: "1"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
