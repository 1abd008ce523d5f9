"""`run --quick` and the standard suite against real time: `python -m tests.benchmarks.suite [--no-real-time]`."""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from spotdrill.driver.stage import cores
from spotdrill.load.suite import QUICK
from tests.benchmarks.measure import scratch, timed
from tests.support import WORKERS

MINIMAL = WORKERS / "minimal/spotdrill.yaml"
JOB_SECONDS = 0.3
RUNS = 7


def run(*args, **options):
    with scratch() as command:
        measured = timed(command, "run", *args, **options)
        assert measured.outcome.status == 0, measured.outcome.output
        histories = {name: measured.outcome.events(name) for name in measured.outcome.verdicts}
    return measured, histories


def count(events, kind):
    return sum(event["event"] == kind for event in events)


def start_seconds():
    """From its launch to its first call, on an otherwise quiet machine."""
    at = {event["event"]: event["t"] for event in reversed(run("clean", "-f", MINIMAL)[1]["clean"])}
    return at["task-called"] - at["task-started"]


def last_tasks_jobs(events):
    done = [event["task"] for event in events if event["event"] == "evidence"]
    return done.count(done[-1])


def floor(histories, start):
    """No harness could be done sooner: the starts shared among the cores, then the jobs of whichever starts last."""
    starts = sum(count(events, "task-called") for events in histories.values())
    shared = starts * start / cores() + min(map(last_tasks_jobs, histories.values())) * JOB_SECONDS
    alone = (count(it, "task-called") * start + count(it, "evidence") * JOB_SECONDS for it in histories.values())
    return max(shared, *alone)


def main():
    start = statistics.median(start_seconds() for _ in range(RUNS))
    runs = [run("--quick", "-f", MINIMAL) for _ in range(RUNS)]
    quick, lowest = statistics.median(it.seconds for it, _ in runs), floor(runs[0][1], start)
    memory = run("--quick", "-f", MINIMAL, watches_memory=True)[0].harness_megabytes
    print(f"run --quick: {quick:.2f} s (median of {RUNS}); harness and backend {memory:.0f} MB")
    print(
        f"  floor {lowest:.2f} s with starts of {start:.2f} s on {cores()} cores: {quick / lowest:.2f} times the floor"
    )
    for name, timer in (("minimal", "5 s poll"), ("probe", "20 s drain")):
        file = WORKERS / name / "spotdrill.yaml"
        times = run("--quick", "-f", file)[0].seconds, run("-f", file)[0].seconds
        print(f"{name}: --quick {times[0]:.1f} s; the standard suite {times[1]:.1f} s, with a {timer} to wait out")
    if "--no-real-time" not in sys.argv:
        # They do little but wait, so their times are the same side by side, and are summed.
        with ThreadPoolExecutor(len(QUICK)) as pool:
            results = pool.map(lambda name: run(name, "-f", MINIMAL, "--real-time")[1][name], QUICK)
            real = sum(events[-1]["wall_seconds"] for events in results)
        print(f"the same nine in real time add up to {real:.0f} s: --quick is {real / quick:.0f} times faster")


if __name__ == "__main__":
    main()
