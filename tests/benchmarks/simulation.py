"""How long simulations and a rehearsed drought take, and how much memory: `python -m tests.benchmarks.simulation`."""

import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import SPOTDRILL, WORKERS

FALLBACK = WORKERS / "drought-fallback" / "spotdrill.yaml"
FLEET = WORKERS / "probe-fleet" / "spotdrill.yaml"
MOST_SECONDS, MOST_MEGABYTES = 10, 300
FIFTY_TASKS = """
service: {desired_count: 50, scaling: {min_capacity: 50}}
simulate:
  load: {jobs: 600, per: 60s, job_time: 4s}
  interruptions: {every: 1d}
  droughts: {every: 7d, for: 1h}
duration: 30d
"""


def megabytes(process):
    """Of the whole tree, with a page that several processes share counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total / 1e6


def measure(words, out, watches_memory):
    """Seconds, peak megabytes, and the results less their time on the wall. Watching memory slows a run."""
    began, peak = time.monotonic(), 0
    process = psutil.Popen([*SPOTDRILL, *map(str, words), "--seed", "1", "--out", out], stdout=subprocess.DEVNULL)
    while watches_memory and process.poll() is None:
        peak = max(peak, megabytes(process))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    process.wait()
    seconds = time.monotonic() - began
    [scenario] = json.loads((out / "result.json").read_text())["scenarios"]
    return seconds, peak, scenario | {"wall_seconds": None}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        fifty = Path(scratch, "fifty-tasks.yaml")
        fifty.write_text(FIFTY_TASKS)
        cases = {
            "simulate: 183 days with real handlers": ("simulate", "half-year", "-f", FALLBACK),
            "simulate: 30 days of a 50-task fleet": ("simulate", fifty, "-f", FLEET),
            "run: a 20 min drought with real handlers": ("run", "twenty-minutes", "-f", FALLBACK),
        }
        all_hold = True
        for name, words in cases.items():
            _, peak, watched = measure(words, Path(scratch, "out"), watches_memory=True)
            seconds, _, timed = measure(words, Path(scratch, "out"), watches_memory=False)
            is_simulated = words[0] == "simulate"
            holds = seconds <= MOST_SECONDS and watched["verdict"] == timed["verdict"] == "pass"
            holds &= not is_simulated or (peak <= MOST_MEGABYTES and watched == timed)
            same = f", {'the same' if watched == timed else 'a different'} result twice" if is_simulated else ""
            print(f"{'ok' if holds else 'MISSED':<7}{name}: {seconds:.1f} s, {peak:.0f} MB{same}")
            all_hold &= holds
    raise SystemExit(not all_hold)


if __name__ == "__main__":
    main()
