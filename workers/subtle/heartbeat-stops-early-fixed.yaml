# expect: pass
# scenarios: overlap-heartbeat-stops-early
worker:
  command: ${python} heartbeat_stops_early.py --fixed
  env: {PYTHONPATH: ../faulty}
  stop_timeout: 115s
queue: {visibility_timeout: 2s, max_receive_count: 5}
jobs: {count: 1, max_duration: 5s}
done: {log: '^stored '}
deny: [overlap]
