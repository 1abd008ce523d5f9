# expect: unfinished
# cause: delete-refused
# prints: calls DeleteMessageBatch, and is refused
# scenarios: redeliver-early
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: .., FIXED: "0"}
  stop_timeout: 30s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
