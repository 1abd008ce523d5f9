# expect: crashed
# cause: poison-message
# scenarios: poison
# A correct drain, but a message that is not JSON ends the process.
worker:
  command: ${python} ../minimal/worker.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s, poison: not JSON}
done: {log: '^stored '}
