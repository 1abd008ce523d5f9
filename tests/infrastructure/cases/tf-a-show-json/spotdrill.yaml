# `terraform show -json` for tf-a-jsonencode, applied with image_tag 1.8.0.
from: state.json
worker: {image: null, command: "${python} worker.py"}
jobs: {count: 2, max_duration: 3s}
done: {log: '^stored '}
