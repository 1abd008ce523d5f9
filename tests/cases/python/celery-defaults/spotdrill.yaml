# expect: lost
# cause: delete-before-work
# scenarios: clean interrupt-polling interrupt-polling-late interrupt-working kill-deleted
# https://github.com/hypothesis/lms/issues/5241
worker:
  command: celery -A app worker --concurrency 1 --loglevel INFO
  stop_timeout: 15s
  env: {ENDPOINT: '${endpoint}'}
queue: {name: celery, visibility_timeout: 300s}
jobs: {count: 2, send: 'python app.py ${job.id}', max_duration: 3s}
done: {log: 'stored job-'}
