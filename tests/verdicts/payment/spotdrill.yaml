# expect: duplicate
# cause: at-least-once
# scenarios: kill-POST-results
worker:
  command: ${python} worker.py
  env: {MODE: checked, PAYMENTS: "${results.url}"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
resources: {tables: {orders: id}}
done: {writes: http}
expect: {max_duplicates: 0}
