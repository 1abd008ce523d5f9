# expect: lost
# cause: delete-before-work
# scenarios: kill-deleted
worker:
  command: ${python} delete_before_work.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
