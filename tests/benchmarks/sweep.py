"""A sweep, a large fleet, and how soon Ctrl-C ends each: `python -m tests.benchmarks.sweep`."""

import resource
import signal
import time

import psutil

from tests.benchmarks.measure import scratch, timed
from tests.support import wait_until

DEPTH = {"queue": "jobs", "name": "ApproximateNumberOfMessagesVisible"}
WEATHER = {"interruptions": {"every": "7d"}, "droughts": {"every": "10d", "for": "2h"}}
STEP_SCALED = {
    "service": {
        "scaling": {
            "min_capacity": 2,
            "max_capacity": 20,
            "policies": [
                {"alarm": "deep", "cooldown": "2m", "steps": [{"lower": 0, "adjustment": 2}]},
                {"alarm": "shallow", "cooldown": "15m", "steps": [{"upper": 0, "adjustment": -1}]},
            ],
        }
    },
    "alarms": {
        "deep": {"metric": DEPTH, "comparison": ">=", "threshold": 100, "evaluation_periods": 2},
        "shallow": {"metric": DEPTH, "comparison": "<", "threshold": 10, "evaluation_periods": 15},
    },
    "simulate": WEATHER | {"load": {"jobs": 60, "job_time": "4s", "daily": [1, 1, 2, 4, 5, 4, 3, 2]}},
    "expect": {"max_delay": "3h"},
}
SWEEP = (
    "--repeat",
    10,
    "--vary",
    "service.capacity_providers.FARGATE.base=0,1,2,4",
    "--vary",
    "service.scaling.min_capacity=2,4,6",
)
MOST_GROWTH = 1.5  # in the time for each task, from 1,000 tasks to 5,000


def fleet(tasks):
    return {"service": {"desired_count": tasks}, "simulate": WEATHER}


def measure(testbed, *words):
    """Seconds on the wall and of CPU."""

    def cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with scratch() as spotdrill:
        spotdrill.write("spotdrill.yaml", testbed)
        before, ran = cpu(), timed(spotdrill, "simulate", "--seed", 1, *words)
        assert ran.outcome.status == 0, ran.outcome.output
        return ran.seconds, cpu() - before


def seconds_to_stop(testbed, *words):
    with scratch() as spotdrill:
        spotdrill.write("spotdrill.yaml", testbed)
        with spotdrill.start("simulate", *words) as process:
            root = psutil.Process(process.pid)
            wait_until(lambda: any(each.cpu_times().user > 2 for each in (root, *root.children())))
            began = time.monotonic()
            process.send_signal(signal.SIGINT)
            assert process.wait() == 3
            return time.monotonic() - began


def main():
    small, large, sweep = measure(fleet(1000)), measure(fleet(5000)), measure(STEP_SCALED, *SWEEP)
    growth = large[1] / small[1] / 5
    stops = seconds_to_stop(fleet(5000), "--for", "365d"), seconds_to_stop(STEP_SCALED, *SWEEP)
    checks = {
        f"12 set-ups by 10 seeds over 30 days: {sweep[0]:.1f} s, {sweep[1]:.1f} s of CPU": sweep[0] < 60,
        f"30 days of 5,000 tasks: {large[0]:.1f} s, {large[1]:.1f} s of CPU": large[0] < 20,
        f"30 days of 1,000 tasks: {small[1]:.1f} s of CPU, so {growth:.2f} times as much a task": growth < MOST_GROWTH,
        f"Ctrl-C ends 5,000 tasks in {stops[0]:.2f} s, and a sweep in {stops[1]:.2f} s": max(stops) < 1,
    }
    for text, holds in checks.items():
        print(f"{'ok' if holds else 'MISSED':<7}{text}")
    raise SystemExit(not all(checks.values()))


if __name__ == "__main__":
    main()
