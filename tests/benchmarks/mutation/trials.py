"""The two methods, each tried on one mutant."""

import asyncio
import contextlib
import json
import random
import shutil
import signal
import tempfile
import time
from pathlib import Path

from spotdrill.driver.options import Options
from spotdrill.driver.suite import all_of, open_suite
from spotdrill.explore.trial import Trial
from spotdrill.load.plan import load_testbed, read_testbed
from tests.benchmarks.measure import scratch
from tests.cases.prepare import ready
from tests.support import WORKERS, read_events

RANDOM_TRIALS = 4  # side by side
IDLE_SHARE = 0.25  # of the busy time, added so that some signals find the worker polling


@contextlib.contextmanager
def copy_of(file, source=None):
    """Its testbed file and the variables to run it with. The copy lies beside what is installed for it."""
    testbed, env = ready((WORKERS / file).with_name("spotdrill.yaml"))
    with tempfile.TemporaryDirectory(dir=testbed.parents[1] if file.endswith(".js") else None) as folder:
        shutil.copytree(testbed.parent, folder, dirs_exist_ok=True)
        if source is not None:
            Path(folder, Path(file).name).write_text(source)
        copy = Path(folder, testbed.name)
        copy.write_text(copy.read_text().replace("build: .", "command: node corrected.js"))
        yield copy, env


def standard_suite(file, source=None, to_the_end=False):
    """Stopped at its first failure, as the verdict is then known."""
    with copy_of(file, source) as (testbed, env), scratch() as command:
        began = time.monotonic()
        with command.start("run", "-f", testbed, env=env) as process:
            if not to_the_end and any(line.startswith("FAIL") for line in process.stdout):
                process.send_signal(signal.SIGINT)
            process.communicate()
        result = json.loads((command.out / "result.json").read_text())
        scenarios = result["scenarios"]
        failed = [it for it in scenarios if it["verdict"] == "fail"]
        doubted = [it for it in scenarios if it["verdict"] == "inconclusive"]
        return {
            "verdict": "fail" if failed else result["verdict"],
            "is_whole": to_the_end or not failed,
            "seconds": round(time.monotonic() - began, 1),
            "scenarios": [it["name"] for it in failed or doubted],
            "causes": _causes(failed, "fail"),
            "warnings": [] if failed else _causes(scenarios, "warn"),
            "reason": "" if failed or not doubted else doubted[0]["reasons"][0],
        }


def _causes(scenarios, severity):
    findings = (finding for it in scenarios for finding in it["findings"] if finding["severity"] == severity)
    return sorted({f"{it['kind']}/{it['code']}" for it in findings})


async def busy_seconds(file):
    """How long the worker takes over its jobs."""
    with copy_of(file) as (path, _):
        async with _suite(path, real_time=False) as (_, run):
            events = read_events(Path((await run("clean")).folder, "history.jsonl"))
    return events[-1]["t"] - next(it["t"] for it in events if it["event"] == "received")


async def random_signal(file, source, busy, budget, seed):
    """Whether the histories show a failure when the budget is spent. It need not wait for a verdict."""
    rng = random.Random(seed)
    with copy_of(file, source) as (path, _):
        async with _suite(path, real_time=True) as (suite, run):
            timer = asyncio.get_running_loop().call_later(budget, suite.abort, "cancelled", "out of time")
            span = min(busy * (1 + IDLE_SHARE), budget / 2)  # a signal after the budget would show nothing
            faults = [{"after": rng.uniform(0, span), "do": "interrupt"} for _ in range(RANDOM_TRIALS)]
            traffic = {"at": "steady", "do": "send"}, {"do": {"send": {"count": 1}}}
            results = await all_of(run(f"random-{n}", traffic[0], it, traffic[1]) for n, it in enumerate(faults))
            timer.cancel()
    return sorted({f"{it.kind}/{it.code}" for result in results for it in result.findings if it.severity == "fail"})


@contextlib.asynccontextmanager
async def _suite(path, real_time):
    testbed, jobs = read_testbed(path), load_testbed(read_testbed(path)).jobs.count
    with tempfile.TemporaryDirectory() as out:
        options = Options(Path(out), 1, real_time=real_time)
        async with open_suite([Trial("clean", (), 1).plan(testbed)], options) as suite:
            yield suite, lambda name, *steps: suite.run(Trial(name, steps, jobs).plan(testbed))
