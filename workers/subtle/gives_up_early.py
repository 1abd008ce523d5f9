"""It drops a message as poison at its third receive. Two stopped tasks are enough to bring a healthy one there."""

from common import delete, receive, stop_flag, work
from twin import FIXED

stopping = stop_flag()
while not stopping:
    for message in receive():
        if FIXED or int(message["Attributes"]["ApproximateReceiveCount"]) < 3:
            work(message)
        delete(message)
