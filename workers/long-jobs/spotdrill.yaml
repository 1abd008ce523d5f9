worker:
  command: ${python} worker.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 3, max_duration: 210s}
done: {log: '^stored '}
