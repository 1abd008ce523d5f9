# expect: pass
# scenarios: clean
worker:
  command: node worker.js
  env: {FIXED: "1"}
  stop_timeout: 30s
queue: {fifo: true, visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
