"""It has no SIGTERM handler, so as PID 1 it never hears the signal."""

from common import delete, receive, work

while True:
    for message in receive():
        work(message)
        delete(message)
