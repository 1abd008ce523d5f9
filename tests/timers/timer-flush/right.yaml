# expect: pass
# scenarios: kill-deleted
worker:
  command: ${python} worker.py
  env: {MODE: right, FLUSH: "10"}
queue: {visibility_timeout: 120s, max_receive_count: 5}
done: {writes: {dynamodb: results}}
