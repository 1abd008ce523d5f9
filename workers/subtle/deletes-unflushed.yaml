# expect: stranded
# cause: deletes-unflushed
# scenarios: stranded-deletes-unflushed
worker:
  command: ${python} deletes_unflushed.py
  env: {PYTHONPATH: ../faulty}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
