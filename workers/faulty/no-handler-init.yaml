# expect: stranded
# cause: no-handler
# scenarios: interrupt-working
# With no handler under an init, SIGTERM ends it in the middle of a job.
worker:
  command: ${python} no_handler.py
  stop_timeout: 115s
  init: true
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
