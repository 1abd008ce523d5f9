"""`make bench`: every speed benchmark, one after another. The long steadiness runs have commands of their own."""

import subprocess
import sys

from tests.conftest import has_docker

ALWAYS = [
    "start_up",
    "clock",
    "throughput",
    "scale",
    "plugin",
    "breadth",
    "report",
    "fleet",
    "simulation",
    "sweep",
]
WITH_DOCKER = ["containers"]

failed = []
for name in ALWAYS + WITH_DOCKER:
    print(f"\n== {name}", flush=True)
    if name in WITH_DOCKER and not has_docker():
        print("skipped: no Docker engine answers")
    elif subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
