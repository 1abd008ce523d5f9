"""It skips any message that was received before, and leaves it in the queue."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        if message["Attributes"]["ApproximateReceiveCount"] == "1":
            work(message)
            delete(message)
