"""Times the real command, and watches its memory."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import ROOT, SPOTDRILL, Command, Outcome

LAST_RELEASE = "38eb2cc"
# As `make` does it, for the workers whose command is a bare `python3`.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@dataclass
class Measured:
    outcome: Outcome
    seconds: float
    harness_megabytes: float = 0  # peak resident, with the backend and without the workers


@contextlib.contextmanager
def scratch(program=SPOTDRILL):
    with tempfile.TemporaryDirectory() as folder:
        yield Command(Path(folder), program)


def last_release():
    """Its command, installed from this repository's history."""
    home = ROOT / ".cache" / f"release-{LAST_RELEASE}"
    if not home.exists():
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, home], check=True)
        subprocess.run(["git", "checkout", "-q", LAST_RELEASE], cwd=home, check=True)
    subprocess.run(["make", "-s", ".venv/.ready", f"PYTHON={sys.executable}"], cwd=home, check=True)
    return [home / ".venv/bin/python", "-m", "spotdrill"]


def timed(command, *args, env=None, watches_memory=False):
    """Watching takes a little of the CPU, so a run is timed or watched."""
    began, peaks = time.monotonic(), [0]
    with command.start(*args, env=env) as process:
        if watches_memory:
            threading.Thread(target=_watch, args=[process, peaks], daemon=True).start()
        output, _ = process.communicate()
    return Measured(Outcome(process.returncode, output, command.out), time.monotonic() - began, max(peaks))


def _watch(process, peaks):
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(process.pid)
            peaks.append(sum(it.memory_info().rss for it in (root, *root.children())) / 1e6)
        time.sleep(0.05)
