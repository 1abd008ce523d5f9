folder: /srv/shop
services:
  worker:
    command:
    - ${python}
    - abandoned_poll.py
    stop_timeout: 115.0
queues:
  jobs:
    name: jobs
    visibility_timeout: 90.0
    max_receive_count: 5
jobs:
  count: 1
  max_duration: 5.0
done:
  log: '^stored '
