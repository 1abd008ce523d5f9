# expect: abandoned-poll
# cause: abandoned-poll
# scenarios: interrupt-polling
worker:
  command: ${python} abandoned_poll.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
