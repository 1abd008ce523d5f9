# expect: lost
# cause: deleted-undone
# scenarios: drought
worker:
  command: ${python} worker.py
  env: {MAX_AGE: "300"}
service: {launch_time: 2s}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
