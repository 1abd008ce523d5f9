# expect: pass
# scenarios: clean kill-deleting
worker:
  command: ${python} worker.py
  env: {MODE: right, FLUSH: "60"}
queue: {visibility_timeout: 120s, max_receive_count: 5}
done: {writes: {dynamodb: results}}
