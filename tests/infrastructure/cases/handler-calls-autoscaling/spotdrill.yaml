# On a placement failure a handler raises the standby's MinCapacity.
from: template.yaml
services:
  worker: &local {image: null, command: "${python} worker.py"}
  standby: *local
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
