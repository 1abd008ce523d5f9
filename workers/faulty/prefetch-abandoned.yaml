# expect: stranded
# cause: prefetch-abandoned
# scenarios: interrupt-working
worker:
  command: ${python} prefetch_abandoned.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
