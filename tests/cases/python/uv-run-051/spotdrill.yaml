# expect: killed
# cause: signal-swallowed
# scenarios: clean interrupt-polling interrupt-polling-late interrupt-working kill-deleted
# https://github.com/astral-sh/uv/issues/6724
worker:
  command: uv run --no-project --offline --no-cache python app.py
  stop_timeout: 6s
  env: {ENDPOINT: '${endpoint}', QUEUE_URL: '${queue.url}', UV_PYTHON_DOWNLOADS: never}
queue: {visibility_timeout: 300s}
jobs: {count: 2, max_duration: 2s}
done: {log: 'stored job-'}
