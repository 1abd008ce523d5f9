"""It hands back what it has not started by deleting it and sending a copy. A crash between the two loses the job."""

from common import delete, receive, release, sqs, stop_flag, url, work
from twin import FIXED

stopping = stop_flag()
while not stopping:
    for message in receive(10):
        if not stopping:
            work(message)
            delete(message)
        elif FIXED:
            release(message)
        else:
            delete(message)
            sqs.send_message(QueueUrl=url, MessageBody=message["Body"])
