"""How much faster is `run --quick` in containers than the same scenarios in real time, one after another?

    python -m tests.benchmarks.containers [--real-time] [WORKER...]

Each time is of the whole command, start-up and teardown included, with the images built. The baseline is the sum of
the scenarios' own clocks, which is what they take in real time, less start-up. With --real-time it is measured
instead, which takes about eight minutes for each worker.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from spotdrill.load.suite import QUICK
from tests.support import SPOTDRILL, WORKERS

TARGETS = {"localstack": 25, "embedded": 50}
RUNS = 3


def run(worker, backend, *words):
    """The seconds that it took, and those that passed on the scenarios' clocks."""
    with tempfile.TemporaryDirectory() as out:
        flags = ["-f", WORKERS / worker / "spotdrill.yaml", "--runtime", "docker", "--backend", backend, "--out", out]
        began = time.monotonic()
        finished = subprocess.run([*SPOTDRILL, "run", *words, *flags], capture_output=True, text=True)
        seconds = time.monotonic() - began
        if finished.returncode:
            raise SystemExit(finished.stdout + finished.stderr)
        scenarios = json.loads(Path(out, "result.json").read_text())["scenarios"]
    return seconds, sum(it["clock_seconds"] for it in scenarios)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workers", nargs="*", default=["minimal", "probe-node", "probe"])
    parser.add_argument("--real-time", action="store_true")
    options = parser.parse_args()
    for worker in options.workers:
        run(worker, "embedded", "clean")  # builds the image
        measured = options.real_time and sum(run(worker, "embedded", name, "--real-time")[0] for name in QUICK)
        for backend, target in TARGETS.items():
            times, clocks = zip(*(run(worker, backend, "--quick") for _ in range(RUNS)), strict=True)
            seconds, baseline = statistics.median(times), measured or min(clocks)
            print(
                f"{worker:<11} {backend:<11} {seconds:5.1f} s ({min(times):.1f} to {max(times):.1f})  "
                f"real time {baseline:4.0f} s  {baseline / seconds:3.0f} times faster (target {target})",
                flush=True,
            )


if __name__ == "__main__":
    main()
