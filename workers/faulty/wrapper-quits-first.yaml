# expect: stranded
# cause: wrapper-quits-first
# scenarios: interrupt-working
# A correct worker behind a shell under an init. The shell dies of SIGTERM and takes the task with it.
worker:
  command: [sh, -c, '"$0" ../minimal/worker.py; echo ended', '${python}']
  stop_timeout: 115s
  init: true
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 5s}
done: {log: '^stored '}
