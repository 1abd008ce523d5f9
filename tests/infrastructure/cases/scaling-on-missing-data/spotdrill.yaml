# On AWS a step policy cannot pick a step with no metric value, so the standby never starts.
from: template.yaml
services:
  worker: &local {image: null, command: "${python} worker.py"}
  standby: *local
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
