# expect: pass
# scenarios: lost-requeue-by-copy
worker:
  command: ${python} requeue_by_copy.py --fixed
  env: {PYTHONPATH: ../faulty}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
