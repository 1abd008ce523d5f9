# expect: crashed
# cause: unhandled-error
# prints: ChangeMessageVisibility
# scenarios: late-DeleteMessage
worker:
  command: node worker.js
  env: {FIXED: "0"}
  stop_timeout: 30s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 2s}
done: {log: '^stored '}
