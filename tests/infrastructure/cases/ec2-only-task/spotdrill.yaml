# The worker is right, but the task is EC2-only (bridge, GPU, privileged): the pass needs a note.
from: task-definition.json
queue: {visibility_timeout: 120s}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
