"""What the workers' clock gains and costs, beside the last release: `python -m tests.benchmarks.clock [--all]`.

With --all, the last release also runs the long jobs, which it has to wait out for about 25 minutes.
"""

import statistics
import sys

from tests.benchmarks.measure import last_release, scratch, timed
from tests.conftest import has_docker
from tests.run.workers import write_testbed
from tests.support import SPOTDRILL, WORKERS

LONG, MINIMAL = WORKERS / "long-jobs/spotdrill.yaml", WORKERS / "minimal/spotdrill.yaml"
RUNS = 3
# Four threads that contend for Python's lock, whose every wait has a timeout, and so stops for the tracer.
BUSY = """
from concurrent.futures import ThreadPoolExecutor
def crunch(message):
    began = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: sum(number * number for number in range(10_000_000)), range(4)))
    print(time.monotonic() - began)
    handle(message, 0)
serve(crunch)
"""


def run(program, *args):
    """The seconds that it took, its scenarios, and the seconds that passed on their clocks."""
    with scratch(program) as command:
        measured = timed(command, "run", *args)
        assert measured.outcome.status == 0, measured.outcome.output
        played = [scenario for scenario in measured.outcome.result["scenarios"] if scenario["verdict"] != "skipped"]
    return measured.seconds, len(played), sum(scenario["clock_seconds"] for scenario in played)


def report(label, programs, *args, runs=RUNS):
    """The programs take turns, so that a change in the machine's load falls on each."""
    rounds = [[run(program, *args) for program in programs.values()] for _ in range(runs)]
    for name, results in zip(programs, zip(*rounds, strict=True), strict=True):
        seconds, count, clock = map(statistics.median, zip(*results, strict=True))
        speed = f"{count:.0f} scenarios, {clock:.0f} s on the clock, {clock / seconds:.0f} times real time"
        print(f"{label}, {name}: {seconds:.1f} s ({speed})", flush=True)


def job_seconds(env):
    with scratch() as command:
        write_testbed(command, BUSY, jobs={"count": 1})
        timed(command, "run", "clean", env=env)
        return float((command.out / "clean/logs/worker-1.log").read_text().split()[0])


def main():
    now = {"now": SPOTDRILL}
    both = now | {"last release": last_release()}
    report("minimal, --quick", both, "--quick", "-f", MINIMAL, runs=7)
    report("minimal, the standard suite", both, "-f", MINIMAL)
    report("long jobs, the standard suite", now, "-f", LONG)
    if has_docker():
        report("long jobs, --quick in containers", now, "--quick", "-f", LONG, "--runtime", "docker")
    pairs = [(job_seconds({}), job_seconds({"SPOTDRILL_NO_TRACING": "1"})) for _ in range(RUNS)]
    traced, plain = map(statistics.median, zip(*pairs, strict=True))
    print(f"a busy job on four threads: {traced:.2f} s traced, {plain:.2f} s not: {traced / plain:.2f} times")
    if "--all" in sys.argv:
        report("long jobs, the standard suite", {"last release": last_release()}, "-f", LONG, runs=1)


if __name__ == "__main__":
    main()
