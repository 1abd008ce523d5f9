"""Its handler only logs, so it keeps taking work."""

from common import delete, on_sigterm, receive, work

on_sigterm(lambda: print("shutting down"))
while True:
    for message in receive():
        work(message)
        delete(message)
