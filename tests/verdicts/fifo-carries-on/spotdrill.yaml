# expect: out-of-order
# cause: group-not-serial
# scenarios: refuse-PutItem-results
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: .., FIXED: "0"}
  stop_timeout: 30s
queue: {fifo: true, visibility_timeout: 30s, max_receive_count: 5}
jobs: {count: 4, max_duration: 2s, poison: not JSON}
done: {writes: {dynamodb: results}}
