worker:
  command: node worker.js  # not `npm start`, whose shell may keep SIGTERM from Node
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s, poison: not JSON}
done: {log: '^stored '}
