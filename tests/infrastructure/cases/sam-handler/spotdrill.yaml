# A SAM function, with Globals and an EventBridgeRule event, moves the service to FARGATE.
from: template.yaml
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
