description: Spot takes a task of the app, and one of another team's service. Only the app is redeployed, and once.
start: 2025-04-01T10:00:00+09:00
services:
  reports: {command: "${python} service.py"}
steps:
  - {after: 20s, do: {interrupt: {service: app}}}
  - {do: {interrupt: {service: reports}}}
duration: 3m
expect: {max_deployments: {app: 1, reports: 0}}
