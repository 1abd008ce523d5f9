# expect: killed
# cause: drain-overruns
# scenarios: interrupt-working
worker:
  command: celery -A app worker --concurrency 1 --loglevel INFO
  stop_timeout: 120s
  env: {ENDPOINT: '${endpoint}'}
queue: {name: celery, visibility_timeout: 900s}
jobs: {count: 2, send: 'python app.py ${job.id}', max_duration: 200s}
done: {log: 'stored job-'}
