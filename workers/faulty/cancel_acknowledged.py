"""SIGTERM cancels the job, and the message is deleted all the same."""

import time

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        time.sleep(0.3)
        if not stopping:
            work(message, 0)
        delete(message)
