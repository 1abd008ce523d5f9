# expect: overlap
# cause: lease-too-short
# scenarios: clean
worker:
  command: ${python} lease_too_short.py
  stop_timeout: 115s
queue: {visibility_timeout: 2s, max_receive_count: 3}
jobs: {count: 1, max_duration: 5s}
done: {log: '^stored '}
service: {desired_count: 2}
deny: [overlap]
