"""The probe fleet's speed and memory: `python -m tests.benchmarks.fleet [hour] [large] [model]`."""

import contextlib
import random
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yaml

from tests.ecs.rig import Rig
from tests.support import WORKERS, Command

FLEET = WORKERS / "probe-fleet" / "spotdrill.yaml"
BATCH_SIZE = 20
ALL_SPOT = {"after": "20s", "do": {"interrupt": {"provider": "FARGATE_SPOT"}}}


def scenario(endpoints, workers, duration, steps):
    """`jobs.every` stands in for the coordinator, and so for the crawler that feeds it."""
    worker = {"desired_count": workers, "scaling": {"min_capacity": workers}, "env": {"PROBE_SECONDS": 0}}
    return {
        "services": {"worker": worker, **{name: {"desired_count": 0} for name in ("coordinator", "crawler", "reader")}},
        "jobs": {"every": "60s", "count": endpoints // BATCH_SIZE},
        "steps": [*steps, ALL_SPOT],
        "duration": duration,
        "expect": {"max_gap": "2m", "min_running": 2},
    }


SCENARIOS = {
    "hour": scenario(200, 4, "1h", [{"after": "10m", "do": {"drought": {"for": "30m"}}}]),
    "large": scenario(5000, 20, "10m", [{"after": "4m", "do": {"drought": {"for": "1m"}}}]),
}


def megabytes(root):
    """Of the workers, and of all else. Proportional set size counts a shared page once."""
    sizes = {True: 0, False: 0}
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                memory = process.memory_full_info()
                sizes["fleet_worker.py" in process.cmdline()] += getattr(memory, "pss", memory.rss) / 1e6
    return sizes[True], sizes[False]


def run_live(name):
    with tempfile.TemporaryDirectory() as folder:
        command, samples = Command(Path(folder)), [(0, 0)]
        path = command.write(f"{name}.yaml", SCENARIOS[name])
        began = time.monotonic()
        with command.start("run", path, "-f", FLEET, "--out", command.out) as process:
            root = psutil.Process(process.pid)
            while not (command.out / "result.json").exists() and process.poll() is None:
                samples.append(megabytes(root))
                time.sleep(0.5)
            result = command.finish(process).scenario(name)
        print(
            f"{name}: {result['verdict']} in {time.monotonic() - began:.1f} s, "
            f"{result['jobs_done']} of {result['jobs']} batches done, workers {result['services']['worker']}; "
            f"peak {max(map(sum, samples)):.0f} MB in all, {max(rest for _, rest in samples):.0f} MB without workers"
        )


def run_model():
    """The scheduler, alarms and scaling alone: 30 days, a new backlog every hour and an interruption every six."""
    fleet = yaml.safe_load(FLEET.read_text().replace("queue: probes", "queue: jobs"))
    rig, rng = (
        Rig(fleet["services"]["worker"] | {"desired_count": 50, "env": {}}, alarms=fleet["alarms"]),
        random.Random(1),
    )
    rig.recorder.subscribe(lambda _: (rig.history.clear(), rig.envelopes.clear()))
    began = time.monotonic()
    for hour in range(30 * 24):
        rig.queue.visible = rng.randrange(150, 1200)
        rig.interrupt(rig.spot[:5] if hour % 6 == 0 else [])
        rig.advance(3600)
    print(f"model: 30 days in {time.monotonic() - began:.1f} s, ending with {rig.service.running} tasks")


if __name__ == "__main__":
    for name in sys.argv[1:] or [*SCENARIOS, "model"]:
        run_model() if name == "model" else run_live(name)
