# Three services on Spot alone, left to the scheduler's back-off.
region: ap-northeast-1
cluster: {name: tokyo}
queues: {}

services:
  app: {command: "${python} service.py", cpu: 2048, memory: 4096}
  admin: {command: "${python} service.py", cpu: 1024, memory: 2048}
  cron: {command: "${python} service.py", cpu: 1024, memory: 2048}
