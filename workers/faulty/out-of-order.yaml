# expect: out-of-order
# cause: group-not-serial
# scenarios: clean
worker:
  command: ${python} out_of_order.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5, fifo: true}
jobs: {max_duration: 5s}
done: {log: '^stored '}
