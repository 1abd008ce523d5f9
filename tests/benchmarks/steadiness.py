"""No false alarm and no miss, many times over.

python -m tests.benchmarks.steadiness [correct|suite|faulty|race] [RUNS]
"""

import contextlib
import itertools
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from spotdrill.driver.stage import cores
from tests.benchmarks.measure import scratch, timed
from tests.cases.prepare import HERE, prepare, read_case, ready
from tests.support import ROOT, WORKERS

BUNDLED = ("minimal", "long-jobs", "probe", "probe-node", "recipes/boto3", "recipes/go", "recipes/sqs-consumer")
THIRD_PARTY = ("go/go", "node/consumer-wait", "python/uv-run-052")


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
    parts = {"correct": correct, "suite": suite, "faulty": faulty, "race": race}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))


if __name__ == "__main__":
    main()
