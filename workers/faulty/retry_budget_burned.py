"""It hands back what arrives after SIGTERM, which uses up the only receive that the queue allows."""

from common import delete, receive, release, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        if stopping:
            release(message)
        else:
            work(message)
            delete(message)
