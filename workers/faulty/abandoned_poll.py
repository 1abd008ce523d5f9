"""It finishes a job before it stops, but when idle it exits at once, with its long poll open."""

import sys

from common import delete, on_sigterm, receive, work

stopping, messages = [], []
on_sigterm(lambda: stopping.append(True) if messages else sys.exit(0))
while not stopping:
    messages = receive()
    for message in messages:
        work(message)
        delete(message)
    messages = []
