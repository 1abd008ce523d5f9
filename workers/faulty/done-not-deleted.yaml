# expect: stranded
# cause: done-not-deleted
# scenarios: interrupt-working
worker:
  command: ${python} done_not_deleted.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
