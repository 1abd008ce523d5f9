# DesiredCount 0, woken by an alarm. The worker is right.
from: template.yaml
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
