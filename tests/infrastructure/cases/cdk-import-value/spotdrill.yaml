# The queue is in the sibling stack: 600 s, maxReceiveCount 1.
from: synth/Workers.template.json
service: {consumer: true}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
