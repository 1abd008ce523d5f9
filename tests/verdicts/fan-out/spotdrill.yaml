# expect: lost
# cause: stale-claim
# scenarios: kill-PutItem-splits
worker:
  command: ${python} worker.py
  env: {MODE: marks-half-way}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 2, items: 3, max_duration: 3s, body: '{"id": "${job.id}", "items": ${job.items}}'}
resources: {tables: {splits: id}}
done: {log: '^stored '}
