"""It sends at most one batch of deletes every few seconds, and exits without sending the last."""

import time

from common import receive, sqs, stop_flag, url, work
from twin import FIXED

stopping = stop_flag()
buffered, next_flush = [], 0


def flush():
    entries = [{"Id": str(n), "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(buffered)]
    if entries:
        sqs.delete_message_batch(QueueUrl=url, Entries=entries)
    buffered.clear()


while not stopping:
    messages = receive(wait=0 if buffered else 5)
    for message in messages:
        work(message)
        buffered.append(message)
    if buffered and (not messages or len(buffered) == 10 or time.monotonic() > next_flush):
        flush()
        next_flush = time.monotonic() + 5
if FIXED:
    flush()
