# Heredocs, a FIFO queue, a separate redrive policy and dynamic blocks.
from: {file: infra, var_files: [infra/envs/live.tfvars]}
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
