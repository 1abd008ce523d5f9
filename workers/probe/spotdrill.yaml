# The corrected probe worker, with production's figures.
worker:
  command: ${python} worker.py
  env:
    RESULTS_BUCKET: ${results.name}
  stop_timeout: 115s
service: {launch_time: 30s}
queue: {name: probes, visibility_timeout: 90s, max_receive_count: 5, retention: 4h}
jobs:
  count: 4
  items: 20
  max_duration: 15s
  poison: not JSON
done:
  writes: {s3: probe-results}
