# expect: stranded
# cause: wrapper-quits-first
# scenarios: clean interrupt-idle interrupt-polling interrupt-received interrupt-working interrupt-deleting kill-deleting kill-deleted
# https://github.com/npm/cli/issues/6547
worker:
  command: npm start
  stop_timeout: 8s
  env: {"npm_config_update_notifier": "false", "npm_config_offline": "true", "npm_config_logs_max": "0"}
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {count: 3, max_duration: 3s}
done: {log: '^stored '}
