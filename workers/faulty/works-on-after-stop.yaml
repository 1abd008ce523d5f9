# expect: killed
# cause: works-on-after-stop
# scenarios: interrupt-working
worker:
  command: ${python} works_on_after_stop.py
  stop_timeout: 6s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
