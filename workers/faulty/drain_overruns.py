"""It waits a fixed 90 s for work to drain, which is longer than stopTimeout."""

import time

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        work(message)
        delete(message)
time.sleep(90)
