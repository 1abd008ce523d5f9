# expect: lost
# cause: cancel-acknowledged
# scenarios: interrupt-working
worker:
  command: ${python} cancel_acknowledged.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
