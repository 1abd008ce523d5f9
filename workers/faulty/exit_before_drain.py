"""Its handler exits without waiting for the job."""

import sys

from common import delete, on_sigterm, receive, work

on_sigterm(lambda: sys.exit(0))
while True:
    for message in receive():
        work(message)
        delete(message)
