"""It logs a failed write and carries on to the delete."""

import time

from common import delete, job_id, receive, release, stop_flag
from twin import FIXED, store

stopping = stop_flag()
while not stopping:
    for message in receive():
        time.sleep(0.3)
        try:
            store(job_id(message))
        except OSError as error:
            print("the write failed:", error)
            if FIXED:
                release(message)
                continue
        delete(message)
