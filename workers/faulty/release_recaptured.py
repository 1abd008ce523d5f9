"""It releases its jobs at SIGTERM while its own poll is still open."""

import os
import threading
import time

from common import delete, on_sigterm, receive, release, work

held = {}


def finish(message):
    work(message, 2)
    delete(held.pop(message["MessageId"]))


def release_all_and_exit():
    for message in list(held.values()):
        release(message)
    time.sleep(0.5)  # for its logs to be sent
    os._exit(0)


on_sigterm(release_all_and_exit)
while True:
    for message in receive():
        held[message["MessageId"]] = message
        threading.Thread(target=finish, args=[message]).start()
