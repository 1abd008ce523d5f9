# The list that Terraform's file() and --container-definitions take.
from: containers.json
queue: {visibility_timeout: 120s}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
