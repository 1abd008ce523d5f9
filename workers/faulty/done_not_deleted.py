"""The shutdown also cancels the delete of a job that has finished."""

from common import delete, receive, stop_flag, work

stopping = stop_flag()
while not stopping:
    for message in receive():
        work(message)
        if not stopping:
            delete(message)
