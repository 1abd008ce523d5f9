"""Each feature, small and large, through each interface: `python -m tests.benchmarks.breadth [FEATURE...]`.

The Action's time is that of its run step, without the install.
"""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

from tests.benchmarks.measure import scratch
from tests.benchmarks.sweep import STEP_SCALED
from tests.cases.prepare import prepare
from tests.reports.test_gating import Job
from tests.run.workers import write_testbed
from tests.support import ROOT, SPOTDRILL, WORKERS

SCENARIOS = ("clean", "kill-working", "kill-deleting")
STUB_CALLS = """
def act(message):
    for _ in range({}):
        urllib.request.urlopen("http://api.vendor.example/v1/rates", b"{{}}").read()
    handle(message)
serve(act)
"""


def copy(command, folder, jobs):
    shutil.copytree(folder, command.folder, dirs_exist_ok=True)
    testbed = yaml.safe_load((folder / "spotdrill.yaml").read_text())
    testbed["jobs"]["count"] = jobs
    command.write("spotdrill.yaml", testbed)


def celery(command, jobs):
    folder, env = prepare(WORKERS / "recipes/celery")
    copy(command, folder, jobs)
    os.environ.update(env)


def jvm(command, seconds):
    subprocess.run(["javac", "-d", command.folder, Path(__file__).with_name("Ticking.java")], check=True)
    worker = {"command": ["java", "-cp", ".", "Ticking", str(seconds)]}
    write_testbed(
        command, worker=worker, jobs={"count": 2, "max_duration": seconds + 5}, queue={"visibility_timeout": 300}
    )


def database(command, jobs):
    copy(command, WORKERS / "orders", jobs)


def stubs(command, calls):
    write_testbed(command, STUB_CALLS.format(calls), stubs={"vendor": {"host": "api.vendor.example"}})


def terraform(command, resources):
    copy(command, ROOT / "tests/infrastructure/cases/tf-a-jsonencode", 2)
    shutil.copy(WORKERS / "minimal/worker.py", command.folder)
    role = 'resource "aws_iam_role" "r{0}" {{\n  name = "role-{0}"\n  tags = {{ team = "t{0}" }}\n}}\n'
    command.write("infra/roles.tf", "".join(map(role.format, range(resources))))


def sweep(command, seeds):
    command.write("spotdrill.yaml", STEP_SCALED)
    vary = {(key := "service.capacity_providers.FARGATE.base"): [0, 4]}
    return (
        ["simulate", "--repeat", str(seeds), "--vary", f"{key}=0,4"],
        f"simulate(repeat={seeds}, vary={vary})",
    )


FEATURES = {
    celery: ("jobs", 2, 20),
    jvm: ("seconds a job", 2, 200),
    database: ("jobs", 1, 10),
    stubs: ("calls a job", 2, 200),
    terraform: ("more resources", 0, 500),
    sweep: ("seeds", 1, 6),
}


def ways(command, words, call):
    def succeeds(*program):
        subprocess.run(program, cwd=command.folder, check=True, stdout=subprocess.DEVNULL)

    command.write("test_it.py", f"def test_it(spotdrill): spotdrill.{call}")
    yield lambda: succeeds(*SPOTDRILL, *words)
    yield lambda: succeeds(sys.executable, "-c", f"from spotdrill.api import Testbed; Testbed('spotdrill.yaml').{call}")
    yield lambda: succeeds(sys.executable, "-m", "pytest", "test_it.py")
    if words[0] == "run":
        yield lambda: action(command.folder, words[1:])


def action(folder, args):
    with contextlib.redirect_stdout(io.StringIO()) as log:
        status, _ = Job(folder).run(args=" ".join(args))
    assert status == 0, log.getvalue()


def seconds_of(way):
    began = time.monotonic()
    way()
    return f"{time.monotonic() - began:.1f} s"


def main():
    path = os.environ["PATH"]
    print("| Feature | Command | API | pytest | Action |\n|---|---|---|---|---|")
    for feature, (unit, *sizes) in FEATURES.items():
        for size in sizes if feature.__name__ in (sys.argv[1:] or [feature.__name__]) else ():
            with scratch() as command:
                words, call = feature(command, size) or (["run", *SCENARIOS], f"run{SCENARIOS}")
                times = " | ".join(map(seconds_of, ways(command, words, call)))
            print(f"| {feature.__name__}, {size} {unit} | {times} |", flush=True)
            os.environ["PATH"] = path


if __name__ == "__main__":
    main()
