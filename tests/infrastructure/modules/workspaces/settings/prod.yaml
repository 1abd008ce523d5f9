---
spot_percent: 80
drain: 105
queues:
  art:
    - {name: notify, minutes: 1}
    - {name: render, minutes: 10, attempts: 12}
