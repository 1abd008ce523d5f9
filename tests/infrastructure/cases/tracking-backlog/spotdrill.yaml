# Target tracking on backlog per task, at 60.
from: template.yaml
