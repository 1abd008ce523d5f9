worker:
  command: ${python} worker.py
  stop_timeout: 115s
service: {launch_time: 30s}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 4}
done: {log: '^stored '}
