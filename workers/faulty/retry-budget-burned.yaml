# expect: dead-lettered
# cause: retry-budget-burned
# scenarios: interrupt-received
worker:
  command: ${python} retry_budget_burned.py
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 1}
jobs: {max_duration: 5s}
done: {log: '^stored '}
