"""In a drain it stops after the item in hand, and takes a batch with one item written for a finished one."""

import json
import time

from common import delete, receive, release, stop_flag
from twin import FIXED, store

stopping = stop_flag()
while not stopping:
    for message in receive():
        items, written = json.loads(message["Body"])["items"], 0
        time.sleep(0.3)
        try:
            while written < len(items) and not stopping:
                store(items[written])
                written += 1
        except OSError:
            written = 0
        is_finished = written == len(items) if FIXED else written > 0
        (delete if is_finished else release)(message)
