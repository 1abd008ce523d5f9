# expect: lost
# cause: stale-claim
# scenarios: lost-stale-claim
worker:
  command: ${python} stale_claim.py
  env: {PYTHONPATH: ../faulty}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
resources: {tables: {seen: {key: id}}}
done: {log: '^stored '}
