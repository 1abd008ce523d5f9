# expect: killed
# cause: drain-overruns
# scenarios: clean interrupt-idle interrupt-polling interrupt-received interrupt-working interrupt-deleting kill-deleting kill-deleted
# https://github.com/bbc/sqs-consumer/pull/454
worker:
  command: node worker.js
  stop_timeout: 8s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 3, max_duration: 3s}
done: {log: '^stored '}
