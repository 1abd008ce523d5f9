# expect: pass
# scenarios: partial-SendMessageBatch
worker:
  command: ${python} worker.py
  env: {MODE: right}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 2, items: 3, max_duration: 3s, body: '{"id": "${job.id}", "items": ${job.items}}'}
done: {log: '^stored '}
