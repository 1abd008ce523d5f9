# expect: killed
# cause: drain-overruns
# scenarios: interrupt-working
worker:
  command: ${python} drain_overruns.py
  stop_timeout: 6s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
