# FILL turns the time before the scenario into zeros, which count as breaching.
from: template.yaml
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
