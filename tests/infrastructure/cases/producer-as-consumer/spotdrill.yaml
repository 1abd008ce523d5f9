# The load-balanced api only sends, so nothing takes jobs for the hour that the worker is gone.
from: template.yaml
services:
  api: {image: null, command: "${python} api.py", start_timeout: 10s}
  worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
