"""How the fleet's periodic services hear SIGTERM."""

import signal
import threading


def stop_on_sigterm() -> threading.Event:
    stopping = threading.Event()
    # Setting an event from the handler itself could deadlock with a `wait` that the signal interrupted.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping
