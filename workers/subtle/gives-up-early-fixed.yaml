# expect: pass
# scenarios: lost-gives-up-early
worker:
  command: ${python} gives_up_early.py --fixed
  env: {PYTHONPATH: ../faulty}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {log: '^stored '}
