# expect: lost
# cause: error-acknowledged
# scenarios: refuse-PutItem-results
worker:
  command: ${python} worker.py
  env: {MODE: finally}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s, poison: 'not json'}
done: {writes: {dynamodb: results}}
