# Target tracking on CPU, at 60%, with work for three tasks.
from: template.yaml
