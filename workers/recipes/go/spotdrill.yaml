worker:
  command: ./worker  # built first: `go run` would be PID 1 in its place
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s, poison: not JSON}
done: {log: '^stored '}
