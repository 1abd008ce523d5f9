"""It deletes a message on receipt, and works afterwards."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        delete(message)
        work(message)
