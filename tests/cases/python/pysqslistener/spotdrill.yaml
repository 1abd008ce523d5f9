# expect: killed
# cause: no-handler
# scenarios: clean interrupt-polling interrupt-polling-late interrupt-working kill-deleted
# no public report found
worker:
  command: python app.py
  stop_timeout: 6s
  env: {ENDPOINT: '${endpoint}', QUEUE_URL: '${queue.url}', AWS_ACCOUNT_ID: '000000000000'}
queue: {visibility_timeout: 300s}
jobs: {count: 2, max_duration: 2s}
done: {log: 'stored job-'}
