# The corrected Node worker, which passes.
worker:
  build: .
  env:
    RESULTS_URL: ${results.url}
    DRAIN_SECONDS: 5
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs:
  items: 20
  max_duration: 10s
  poison: not JSON
done: {writes: http}
