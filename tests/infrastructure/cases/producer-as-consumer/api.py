"""Stands in for a web service that only ever sends to QUEUE_URL."""

import signal
import sys

signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
print("listening", flush=True)
signal.pause()
