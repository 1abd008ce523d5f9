"""Its handler only logs, so it keeps taking work."""

import os

from common import delete, on_sigterm, receive, work

on_sigterm(lambda: os.write(1, b"shutting down\n"))
while True:
    for message in receive():
        work(message)
        delete(message)
