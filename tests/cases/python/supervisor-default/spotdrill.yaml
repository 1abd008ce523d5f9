# expect: stranded
# cause: wrapper-quits-first
# scenarios: clean interrupt-working
# https://github.com/celery/celery/issues/102
worker:
  command: supervisord -c supervisord.conf
  stop_timeout: 15s
  env: {ENDPOINT: '${endpoint}', QUEUE_URL: '${queue.url}'}
queue: {visibility_timeout: 300s}
jobs: {count: 1, max_duration: 13s}
done: {log: 'stored job-'}
