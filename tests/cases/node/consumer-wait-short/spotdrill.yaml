# expect: abandoned-poll
# cause: abandoned-poll
# scenarios: clean interrupt-idle interrupt-polling interrupt-received interrupt-working interrupt-deleting kill-deleting kill-deleted
# https://github.com/aws/aws-sdk-js/issues/2350
worker:
  command: node worker.js
  stop_timeout: 8s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 3, max_duration: 3s}
done: {log: '^stored '}
