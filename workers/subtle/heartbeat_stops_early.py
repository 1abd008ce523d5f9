"""Its heartbeat shares the loop's stop flag, so a job that it drains loses its lease to another task."""

import threading

from common import delete, receive, set_visibility, stop_flag, work
from twin import FIXED

stopping = stop_flag()


def beat(message, finished):
    set_visibility(message, 2)
    while not finished.wait(0.4) and (FIXED or not stopping):
        set_visibility(message, 2)


while not stopping:
    for message in receive():
        finished = threading.Event()
        heart = threading.Thread(target=beat, args=[message, finished])
        heart.start()
        work(message, 3)
        finished.set()
        heart.join()
        delete(message)
