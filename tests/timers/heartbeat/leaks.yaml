# expect: unfinished
# cause: heartbeat-outlives-job
# scenarios: poison
worker:
  command: ${python} worker.py
  env: {MODE: leaks, BEAT: "3"}
service: {launch_time: 2s}
queue: {visibility_timeout: 9s, max_receive_count: 3}
jobs: {poison: 'not json'}
done: {log: '^stored '}
