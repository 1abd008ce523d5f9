# expect: lost
# cause: stale-claim
# scenarios: kill-working
worker:
  command: ${python} worker.py
  env: {MODE: drops, CLAIM_SECONDS: "3600"}
service: {launch_time: 2s}
queue: {visibility_timeout: 10s, max_receive_count: 5}
resources: {tables: {claims: id, results: id}}
done: {writes: {dynamodb: results}}
