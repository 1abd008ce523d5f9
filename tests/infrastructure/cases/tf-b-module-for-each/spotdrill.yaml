# A local module with for_each, templatefile, target tracking and scale to zero.
from: {file: infra, services: [media-prod-transcode]}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
