"""It works through a FIFO group's messages from the last to the first."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in reversed(receive(10)):
        work(message)
        delete(message)
