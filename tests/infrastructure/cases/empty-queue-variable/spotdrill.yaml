# An empty QUEUE is filled at deployment, as an empty QUEUE_URL already is taken to be.
from: task-definition.json
queue: {visibility_timeout: 120s}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
