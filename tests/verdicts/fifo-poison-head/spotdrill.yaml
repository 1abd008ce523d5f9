# expect: pass
# scenarios: poison
worker:
  command: ${python} worker.py
  stop_timeout: 30s
queue: {fifo: true, visibility_timeout: 60s, max_receive_count: 3}
jobs: {count: 4, groups: 2, max_duration: 3s, poison: 'not json'}
done: {log: '^stored '}
