# expect: pass
# scenarios: kill-working
worker:
  command: ${python} worker.py
  env: {MODE: leaves, CLAIM_SECONDS: "60"}
service: {launch_time: 2s}
queue: {visibility_timeout: 90s, max_receive_count: 5}
resources: {tables: {claims: id, results: id}}
done: {writes: {dynamodb: results}}
