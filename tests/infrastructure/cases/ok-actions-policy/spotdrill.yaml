# One alarm scales out on ALARM and in on OK.
from: template.yaml
