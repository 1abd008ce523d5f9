# What the import leaves out must be shown by simulate too.
from: template.yaml
simulate: {load: {jobs: 180, per: 60s, job_time: 1s}}
