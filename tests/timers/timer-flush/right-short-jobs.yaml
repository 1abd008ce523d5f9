# expect: pass
# scenarios: kill-deleting
worker:
  command: ${python} worker.py
  env: {MODE: right, FLUSH: "10"}
queue: {visibility_timeout: 120s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {writes: {dynamodb: results}}
