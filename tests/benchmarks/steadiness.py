"""No false alarm and no miss, many times over.

python -m tests.benchmarks.steadiness [correct|suite|mixed|faulty|race] [RUNS]
"""

import contextlib
import itertools
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import docker
import psutil

from spotdrill.driver.stage import cores
from tests.benchmarks.measure import scratch, timed
from tests.cases.prepare import HERE, prepare, read_case, ready
from tests.docker.hosting import owned_by
from tests.support import ROOT, WORKERS

BUNDLED = (
    "minimal",
    "long-jobs",
    "probe",
    "probe-node",
    "orders",
    "recipes/boto3",
    "recipes/go",
    "recipes/sqs-consumer",
)
THIRD_PARTY = ("go/go", "node/consumer-wait", "python/uv-run-052")
NODE_IMAGE = """
ARG SPOTDRILL_NODE_IMAGE=node:22-slim
FROM $SPOTDRILL_NODE_IMAGE
WORKDIR /app
COPY package.json worker.js ./
RUN npm install --no-audit --no-fund
"""
DOCKERFILES = {"boto3": (WORKERS / "minimal/Dockerfile").read_text(), "sqs-consumer": NODE_IMAGE}


@contextlib.contextmanager
def busy_cores():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(cores())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def verdict(file, env, *flags):
    with scratch() as command:
        outcome = timed(command, "run", *flags, "-f", file, env=env).outcome
    if outcome.status:
        print(file, outcome.output, flush=True)
    return {0: "pass", 1: "false failure"}.get(outcome.status, "inconclusive")


def quick_verdict(worker):
    folder, env = worker
    return verdict(folder / "spotdrill.yaml", env, "--quick")


def correct(runs=200):
    workers = [(WORKERS / "minimal", {}), (WORKERS / "probe", {}), *(prepare(HERE / it) for it in THIRD_PARTY)]
    for label, load in (("quiet", contextlib.nullcontext()), ("busy", busy_cores())):
        with load, ThreadPoolExecutor(cores()) as pool:
            verdicts = Counter(pool.map(quick_verdict, itertools.islice(itertools.cycle(workers), runs // 2)))
        print(f"{len(workers)} correct workers, {label} cores: {dict(verdicts)}", flush=True)


def suite(runs=10):
    """Every bundled worker that is meant to be correct, on the whole standard suite."""
    for file in (*(WORKERS / name / "spotdrill.yaml" for name in BUNDLED), *sorted(WORKERS.glob("*/*-fixed.yaml"))):
        print(file.relative_to(WORKERS), dict(Counter(verdict(*ready(file)) for _ in range(runs))), flush=True)


def mixed(runs=500):
    """The standard suite in Python, Node and Go and in both runtimes, until it has played this many scenarios."""
    ways = list(itertools.product(["process", "docker"], ["boto3", "sqs-consumer", "go"]))
    for label, load in (("quiet", contextlib.nullcontext()), ("busy", busy_cores())):
        verdicts, left = Counter(), []
        with load:
            for number, (runtime, recipe) in enumerate(itertools.cycle(ways), 1):
                played, leftovers = play_recipe(recipe, runtime)
                verdicts.update(played)
                left += leftovers
                if verdicts.total() >= runs / 2 and number >= len(ways):
                    break
        print(f"{label} cores: {dict(verdicts)}; left running: {left}", flush=True)


def play_recipe(recipe, runtime):
    """The verdicts of the scenarios that ran, and what the run left behind."""
    folder, env = prepare(WORKERS / "recipes" / recipe)
    with scratch() as command, contextlib.closing(docker.from_env()) as client:
        if runtime == "docker" and recipe in DOCKERFILES:  # Go's binary runs in the base image
            folder = shutil.copytree(folder, command.folder / "worker")
            command.write("worker/Dockerfile", DOCKERFILES[recipe])
        before = set(psutil.pids())
        flags = "-f", folder / "spotdrill.yaml", "--runtime", runtime, "--backend", "embedded"
        outcome = timed(command, "run", *flags, env=env | {"XDG_CACHE_HOME": str(command.folder)}).outcome
        if outcome.status:
            print(recipe, runtime, outcome.output, flush=True)
        played = [it for it in outcome.verdicts.values() if it != "skipped"]
        return played, [*owned_by(client, command.folder), *_tasks_among(set(psutil.pids()) - before)]


def _tasks_among(pids):
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            if "ECS_AGENT_URI" in process.environ() or any("spotdrill" in word for word in process.cmdline()):
                yield process.cmdline()


def race(runs=50):
    """A delete on another thread, five milliseconds ahead of its job's end."""
    with busy_cores():
        caught = sum(map(is_caught, [read_case(ROOT / "tests/timers/async-delete/early.yaml")] * runs))
    print(f"an early delete in the background, busy cores: caught {caught} of {runs} times")


def is_caught(case):
    with scratch() as command:
        outcome = timed(command, "run", *case.scenarios, "-f", case.file).outcome
        caught = outcome.status == 1 and (case.expect, case.cause) in outcome.findings("fail")
    if not caught:
        print(case.name, outcome.output)
    return caught


def faulty(runs=20):
    cases = [read_case(file) for file in sorted((WORKERS / "faulty").glob("*.yaml"))]
    with ThreadPoolExecutor(3 * cores()) as pool:
        caught = sum(pool.map(is_caught, cases * runs))
    print(f"{len(cases)} faulty workers, {runs} runs each: {caught} of {len(cases) * runs} caught with the right cause")


def main():
    parts = {"correct": correct, "suite": suite, "mixed": mixed, "faulty": faulty, "race": race}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))


if __name__ == "__main__":
    main()
