# expect: unfinished
# cause: heartbeat-outlives-job
# scenarios: poison
worker:
  command: ${python} worker.py
  env: {PYTHONPATH: ../../verdicts, FIXED: "0"}
  stop_timeout: 30s
queue: {fifo: true, visibility_timeout: 30s, max_receive_count: 3}
jobs: {count: 3, max_duration: 2s, poison: not JSON}
done: {log: '^stored '}
