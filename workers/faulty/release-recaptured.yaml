# expect: abandoned-poll
# cause: release-recaptured
# scenarios: interrupt-recapture
worker:
  command: ${python} release_recaptured.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
