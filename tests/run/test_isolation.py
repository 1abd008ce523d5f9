"""What a task can see, what can see the testbed, and PID 1's rules with and without namespaces."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from spotdrill.runtime import keeper
from tests.run.workers import SHARES_ITS_FOLDER, write_testbed
from tests.support import WORKERS, read_events, require, wait_until

REPORTS_ITSELF = (
    'json.dump({"pid": os.getpid(), "env": dict(os.environ), "argv": sys.argv}, open("seen.json", "w"))\nserve()'
)
AWS_URL = "https://sqs.eu-west-1.amazonaws.com/111122223333/production-jobs"


def test_task_gets_the_testbed_and_nothing_of_the_users(spotdrill):
    env = {"JOBS": AWS_URL, "NAMED": "${env.NAMED}", "AWS_PROFILE": "production", "AWS_ACCESS_KEY_ID": "AKIAINTHEFILE"}
    write_testbed(
        spotdrill,
        REPORTS_ITSELF,
        worker=SHARES_ITS_FOLDER | {"env": env, "command": ["${python}", "worker.py", AWS_URL]},
    )
    shell = {"AWS_ACCESS_KEY_ID": "AKIAINTHESHELL", "AWS_SESSION_TOKEN": "real", "AWS_PROFILE": "real"}
    assert spotdrill("run", "clean", env=shell | {"NAMED": "asked for", "UNNAMED": "private"}).status == 0
    seen = json.loads((spotdrill.folder / "seen.json").read_text())
    env = seen["env"]
    assert env["JOBS"] == env["QUEUE_URL"] == seen["argv"][1]
    assert env["QUEUE_URL"].startswith(f"{env['AWS_ENDPOINT_URL']}/")
    assert env["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert (env["AWS_ACCESS_KEY_ID"], env["AWS_EC2_METADATA_DISABLED"], env["NAMED"]) == (
        "spotdrill",
        "true",
        "asked for",
    )
    assert not env.keys() & {"AWS_PROFILE", "AWS_SESSION_TOKEN", "UNNAMED"}
    assert env["HOME"] != os.environ["HOME"]
    assert env["AWS_SHARED_CREDENTIALS_FILE"].startswith(env["HOME"])
    assert {"ECS_CONTAINER_METADATA_URI", "ECS_CONTAINER_METADATA_URI_V4", "ECS_AGENT_URI"} <= env.keys()


def test_without_a_fence_a_client_that_ignores_the_endpoint_is_stopped_and_named(spotdrill):
    code = """
    import boto3, botocore.config
    config = botocore.config.Config(retries={"total_max_attempts": 1})
    boto3.client("sqs", endpoint_url="https://127.0.0.2:9", config=config).list_queues()
    """
    write_testbed(spotdrill, code)
    outcome = spotdrill("run", "clean", env={"SPOTDRILL_NO_NAMESPACES": "1"})
    assert (outcome.status, "HTTPS to 127.0.0.2:9 was refused" in outcome.output) == (3, True)


def test_everything_listens_on_loopback(spotdrill):
    write_testbed(spotdrill, resources={"tables": {"claims": "id"}})  # so that the backend starts too
    with spotdrill.start("run", spotdrill.write("long.yaml", {"duration": "1h"}), "--real-time") as process:
        wait_until(lambda: len(read_events(spotdrill.out / "long/history.jsonl", "deleted")) == 2)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        listening = [it.laddr.ip for member in family for it in member.net_connections() if it.status == "LISTEN"]
        process.terminate()
        spotdrill.finish(process)
    assert len(listening) >= 3
    assert set(listening) == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("case", "finding"),
    [
        ("signal-swallowed", ("killed", "signal-swallowed")),
        ("wrapper-quits-first", ("stranded", "wrapper-quits-first")),
    ],
)
def test_without_namespaces_the_same_rules_hold_and_the_limit_is_told(spotdrill, case, finding):
    require(sys.platform == "linux", "it reads /proc")
    file = WORKERS / f"faulty/{case}.yaml"
    outcome = spotdrill("run", "interrupt-working", "-f", file, env={"SPOTDRILL_NO_NAMESPACES": "1"})
    assert outcome.findings("fail") == {finding}
    assert "Not checked: No PID namespaces" in outcome.output


AS_ANOTHER_USER = """
import asyncio, os, socket, sys, tempfile
from pathlib import Path
from spotdrill.runtime.spawner import Fence, Spawner

async def main():
    with Spawner() as spawner, tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        said = "$$ $(id -u) $(cat /proc/1/comm) $(ls) $(grep -c : /proc/net/dev)"
        command = ["sh", "-c", f"touch mine; echo {said}; kill $$; exit 7"]
        ours, theirs = socket.socketpair()
        fence = Fence(home, ["/tmp", folder], supply=theirs)
        line = spawner.start(command, {"PATH": os.defpath}, Path(folder), (1, 2), isolate=True, fence=fence)
        print(await (await spawner.attach(line, "sh")).wait(), os.listdir(folder), spawner.fences)

asyncio.run(main())
"""


def test_worker_is_pid_1_of_its_own_machine_for_a_user_who_is_not_root():
    """The system's Python runs a copy of the runtime, since this one may lie in root's home."""
    require(sys.platform == "linux" and Path("/usr/bin/python3").exists(), "it needs Linux and the system's Python")
    user = os.getuid() or 65534
    as_user = {"user": user, "group": os.getgid() or 65534, "text": True}
    require(subprocess.run(["unshare", "-Urm", "true"], **as_user).returncode == 0, "user namespaces are turned off")
    source = Path(keeper.__file__).parents[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "spotdrill/runtime").mkdir(parents=True)
        for package in ("tracer", "runtime/fence"):
            shutil.copytree(source / package, Path(folder, "spotdrill", package))
        for name in ("errors.py", "runtime/keeper.py", "runtime/spawner.py"):
            shutil.copy(source / name, Path(folder, "spotdrill", name))
        output = subprocess.check_output(["/usr/bin/python3", "-c", AS_ANOTHER_USER], cwd=folder, **as_user)
    assert output.split() == ["1", str(user), "sh", "mine", "1", "7", "[]", "True"]
