# expect: dead-lettered
# cause: retry-budget-burned
# scenarios: redeliver sqs-errors
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: .., FIXED: "1"}
  stop_timeout: 30s
queue: {visibility_timeout: 30m, max_receive_count: 1}
jobs: {max_duration: 2s}
done: {log: '^stored '}
