# Two services share a task definition and a queue: one on Spot, one On-Demand at zero.
from: template.yaml
services:
  worker: &local {image: null, command: "${python} worker.py"}
  standby: *local
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
