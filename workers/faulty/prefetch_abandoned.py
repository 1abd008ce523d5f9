"""It takes ten messages, and at SIGTERM drops those that it has not started."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive(10):
        work(message)
        delete(message)
        if stopping:
            break
