# expect: killed
# cause: signal-swallowed
# scenarios: interrupt-working
# A correct worker behind a shell, which as PID 1 ignores SIGTERM.
worker:
  command: [sh, -c, '"$0" ../minimal/worker.py; echo ended', '${python}']
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
