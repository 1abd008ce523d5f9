# expect: lost
# cause: delete-before-work
# scenarios: kill-deleted
worker:
  command: ${python} worker.py
  env: {MODE: deletes-first, FLUSH: "10"}
queue: {visibility_timeout: 120s, max_receive_count: 5}
done: {writes: {dynamodb: results}}
