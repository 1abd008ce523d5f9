"""Its job takes longer than the visibility timeout, and it never extends."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        work(message, 3)
        delete(message)
