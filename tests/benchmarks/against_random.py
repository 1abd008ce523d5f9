"""`explore` against a SIGTERM or SIGKILL at a random time: `python -m tests.benchmarks.against_random [NAME...]`.

Both get the same engine, checkers, clock skipping, number of trials side by side, and wall-clock budget for each
faulty worker. Each stops at its first failure, and a failure after the budget does not count.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

from spotdrill.driver.options import Options
from spotdrill.driver.suite import open_suite, run_engine
from spotdrill.explore.search import Bounds, Exploration
from spotdrill.explore.trial import Trial
from spotdrill.load.plan import load_testbed, read_testbed
from spotdrill.spec.values import parse_duration
from tests.cases.prepare import read_case
from tests.support import WORKERS, read_events

SUITES = ("faulty", "subtle")
IDLE_SHARE = 0.25  # of the busy time, added so that some faults find the worker polling


async def by_exploring(suite, testbed, bounds, on_result):
    await Exploration(suite, testbed, bounds, lambda result, _: on_result(result)).run()


async def at_random(suite, testbed, bounds, on_result):
    """The time is drawn from the span in which the worker is known to be up, and traffic goes on after the fault."""

    async def run(name, *steps):
        result = await suite.run(Trial(name, steps, load_testbed(testbed).jobs.count).plan(testbed))
        on_result(result)
        return result

    events = read_events(Path((await run("clean")).folder, "history.jsonl"))
    busy = events[-1]["t"] - next((it["t"] for it in events if it["event"] == "received"), 0)
    rng = random.Random(bounds.seed)
    async with asyncio.TaskGroup() as trials:
        for number in itertools.takewhile(lambda _: not suite.stop, itertools.count()):
            if suite.has_room:
                fault = {"after": rng.uniform(0, busy * (1 + IDLE_SHARE)), "do": rng.choice(["interrupt", "kill"])}
                steps = {"at": "steady", "do": "send"}, fault, {"do": {"send": {"count": 1}}}
                trials.create_task(run(f"random-{number}", *steps))
            await asyncio.sleep(0.02)


async def first_find(method, file, budget, seed):
    """Seconds until the first failing verdict, or None."""
    testbed, began, found = read_testbed(file), time.monotonic(), []
    with tempfile.TemporaryDirectory() as out:
        options = Options(Path(out), seed, traces=True)
        async with open_suite([Trial("clean", (), 1).plan(testbed)], options) as suite:

            def on_result(result):
                if result.verdict == "fail":
                    found.append(time.monotonic() - began)
                    suite.abort("cancelled", "found")

            timer = asyncio.get_running_loop().call_later(budget, suite.abort, "cancelled", "out of time")
            await method(suite, testbed, Bounds(budget, seed), on_result)
            timer.cancel()
    return found[0] if found and found[0] <= budget else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of workers; by default all")
    parser.add_argument("--budget", type=parse_duration, default=20, help="for each worker and method (20s)")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    cases = [read_case(file) for suite in SUITES for file in sorted((WORKERS / suite).glob("*.yaml"))]
    rows = {suite: [] for suite in SUITES}
    print(f"Seconds to the first failure, within {arguments.budget:g}s, with seed {arguments.seed}.\n")
    print("| Worker | explore | random |\n|---|---|---|")
    for case in cases:
        if case.expect != "pass" and case.name in (arguments.names or [case.name]):
            methods = by_exploring, at_random
            times = [run_engine(first_find(it, case.file, arguments.budget, arguments.seed)) for it in methods]
            rows[case.file.parent.name].append(times)
            cells = " | ".join("not found" if it is None else f"{it:.1f}" for it in times)
            print(f"| {case.file.parent.name}/{case.name} | {cells} |", flush=True)
    for name, times in (rows | {"all": [it for suite in rows.values() for it in suite]}).items():
        cells = (summed_up(column) for column in zip(*times, strict=True))
        print(f"| **{name}** | {' | '.join(cells)} |")


def summed_up(times):
    found = [it for it in times if it is not None]
    return f"{len(found)} of {len(times)}" + (f", median {statistics.median(found):.1f}" if found else "")


if __name__ == "__main__":
    main()
