# expect: lost
# cause: batch-deleted-early
# scenarios: lost-batch-deleted-early
worker:
  command: ${python} batch_deleted_early.py
  env: {PYTHONPATH: ../faulty, RESULTS_URL: "${results.url}"}
  stop_timeout: 115s
queue: {visibility_timeout: 90s, max_receive_count: 5}
jobs: {items: 3, max_duration: 3s}
done: {writes: http}
