# expect: pass
# scenarios: lost-error-acknowledged
worker:
  command: ${python} error_acknowledged.py --fixed
  env: {PYTHONPATH: ../faulty, RESULTS_URL: "${results.url}"}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {max_duration: 3s}
done: {writes: http}
