# With Container Insights disabled, RunningTaskCount is never published.
from: template.yaml
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
