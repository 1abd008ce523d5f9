# No job is lost, but some scenarios fail for reasons inside kombu: see docs/recipes.md.
worker:
  command: celery --app tasks worker --concurrency 1
  env: {BROKER_URL: 'sqs://${endpoint.host}:${endpoint.port}'}
  stop_timeout: 115s
queue: {name: celery, visibility_timeout: 90s, max_receive_count: 5}
jobs:
  count: 2
  send: python tasks.py ${job.id}
  max_duration: 3s
done: {log: 'stored job-'}
