"""Stands in for a web app, an admin console or a cron runner: all that matters is that it is up."""

import signal
import sys

signal.signal(signal.SIGTERM, lambda *_: sys.exit())
signal.pause()
