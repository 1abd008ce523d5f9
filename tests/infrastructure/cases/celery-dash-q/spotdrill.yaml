# The command's -Q names the queue; the variable names another that this worker never reads.
from: template.yaml
worker: {image: null}
jobs: {count: 2, send: 'python app.py ${job.id}', max_duration: 60s}
done: {log: 'stored job-'}
