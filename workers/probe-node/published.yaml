# The Node worker as published, which abandons its long poll.
worker:
  build: .
  command: node published.js
  env:
    RESULTS_URL: ${results.url}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs:
  items: 20
  max_duration: 10s
  poison: not JSON
done: {writes: http}
