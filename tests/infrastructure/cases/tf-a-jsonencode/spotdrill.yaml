# jsonencode, with one variable that only CI sets.
from: infra
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
