# expect: unfinished
# cause: hung
# scenarios: clean
worker:
  command: ${python} worker.py
queue: {visibility_timeout: 9s, max_receive_count: 5}
jobs: {count: 4, max_duration: 1s}
done: {log: '^stored '}
