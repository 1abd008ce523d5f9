# ActionsEnabled is false, so the alarm changes state and does nothing.
from: template.yaml
