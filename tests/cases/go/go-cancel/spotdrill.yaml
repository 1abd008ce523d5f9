# expect: abandoned-poll
# cause: abandoned-poll
# scenarios: clean interrupt-idle interrupt-polling interrupt-received interrupt-working interrupt-deleting kill-deleting kill-deleted
# https://github.com/aws/aws-sdk-go-v2/issues/2068
worker:
  command: ./worker
  stop_timeout: 8s
  env: {"SQS_ENDPOINT": "${endpoint}"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 3, max_duration: 3s}
done: {log: '^stored '}
