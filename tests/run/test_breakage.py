"""When the worker is hostile or the testbed breaks: never a pass, and nothing left running."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress

import psutil
import pytest

from spotdrill.driver.output import MAX_LOG_BYTES
from tests.run.workers import write_testbed
from tests.support import SPOTDRILL, Outcome, read_events, require, wait_until

DETACHES = """
subprocess.Popen(["sh", "-c", "(trap '' TERM HUP; exec sleep 600) &"], start_new_session=True).wait()
"""
RAW = """
import socket
def connect():
    host, port = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://").split(":")
    return socket.create_connection((host, int(port)))
def post(body, length=None):
    head = "POST / HTTP/1.1\\r\\nHost: x\\r\\nX-Amz-Target: AmazonSQS.ListQueues\\r\\n"
    return f"{head}Content-Length: {length or len(body)}\\r\\n\\r\\n".encode() + body
"""
HOSTILE = {
    "floods": 'for _ in range(40): os.write(1, (b"x" * 99 + b"\\n") * 10_000)\nserve()',
    "binary": 'os.write(1, bytes(range(256)) * 4000 + b"\\n")\nserve()',
    "endless-line": 'for _ in range(1000): os.write(1, b"x" * 100_000)\nprint()\nserve()',
    "repeats-its-evidence": 'serve(lambda it: [print(f"stored {job(it)}\\n" * 20_000), delete(it)])',
    "detaches": DETACHES + "serve()",
    "tight-loop": "serve(wait=0)",
    "malformed": RAW
    + """
oversized = [post(b"{}", 10**12), post(b"x" * 40_000_000)]
for junk in (b"\\0\\xff" * 999, b"GET /%zz HTTP/9\\r\\n\\r\\n", post(b"{"), *oversized):
    with connect() as line:
        try:
            line.sendall(junk)
        except OSError:
            pass
serve()
""",
    "never-reads": RAW + "line = connect()\nline.sendall(post(b'{}') * 500)\nserve()",
}


@pytest.fixture
def marker():
    """In the environment of every process of a task."""
    return uuid.uuid4().hex


def survivors(marker, family=()):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() != "zombie" and (process in family or process.environ().get("MARKER") == marker):
                found.append(process)
    return found


def run_watching_memory(spotdrill, *args):
    """The harness reports the kernel's record of its peak as it exits, so that no spike is missed."""
    require(sys.platform == "linux", "it reads /proc")
    code = "import atexit, spotdrill.cli as cli; atexit.register(lambda: print(open('/proc/self/status').read())); "
    command = [sys.executable, "-c", code + "cli.main()", *args]
    done = subprocess.run(command, cwd=spotdrill.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+) kB", done.stdout)[-1])
    return Outcome(done.returncode, done.stdout, spotdrill.out), kilobytes / 1000


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_worker_is_judged_within_bounds(spotdrill, marker, name):
    write_testbed(spotdrill, HOSTILE[name], worker={"env": {"MARKER": marker}})
    outcome, megabytes = run_watching_memory(spotdrill, "run", "kill-received")
    assert (outcome.status, "Traceback" in outcome.output) == (0, False)
    assert megabytes < (250 if name == "malformed" else 130)  # a request is read whole
    assert sum(path.stat().st_size for path in outcome.out.rglob("*")) < MAX_LOG_BYTES + 5_000_000
    assert survivors(marker) == []


def test_detached_process_is_ended_without_namespaces_too(spotdrill, marker):
    write_testbed(spotdrill, DETACHES + "serve()", worker={"env": {"MARKER": marker}})
    assert spotdrill("run", "kill-received", env={"SPOTDRILL_NO_NAMESPACES": "1"}).status == 0
    assert survivors(marker) == []


@pytest.mark.parametrize(
    ("worker", "code", "said"),
    [
        ({"command": "no-such-program"}, "", ["`no-such-program` cannot be started"]),
        ({}, "import missing_module", ["exited with status 1 before it asked", "No module named 'missing_module'"]),
        ({"start_timeout": 2}, "print('waiting for the database'); time.sleep(99)", ["made no call"]),
        ({"env": {"QUEUE_URL": "${endpoint}/1/typo"}}, "serve()", ["ReceiveMessage was refused", "NonExistentQueue"]),
    ],
)
def test_worker_that_cannot_start_is_inconclusive_with_its_output(spotdrill, worker, code, said):
    write_testbed(spotdrill, code, worker=worker)
    outcome = spotdrill("run", "--quick")
    assert (outcome.status, outcome.result["verdict"]) == (3, "inconclusive")
    assert all(text in outcome.output for text in said)


def start_long_run(spotdrill, marker, until):
    write_testbed(spotdrill, DETACHES + "serve()", worker={"env": {"MARKER": marker}})
    process = spotdrill.start("run", "kill-received", "--real-time")
    wait_until(lambda: read_events(spotdrill.out / "kill-received/history.jsonl", until))
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_harness_keeps_the_history_and_leaves_nothing(spotdrill, marker, number):
    process, family = start_long_run(spotdrill, marker, "task-called")
    process.send_signal(number)
    outcome = spotdrill.finish(process)
    assert (outcome.status, outcome.verdicts) == (3, {"kill-received": "inconclusive"})
    assert (outcome.events("kill-received")[-1]["reason"], number.name in outcome.output) == ("cancelled", True)
    wait_until(lambda: not survivors(marker, family), 10)


@pytest.mark.parametrize("stage", ["began", "task-started", "task-called", "task-ended"])
def test_killing_the_harness_leaves_nothing_and_no_pass(spotdrill, marker, stage):
    earlier = {"version": 1, "verdict": "pass", "seed": 0, "scenarios": []}
    spotdrill.write("spotdrill-out/result.json", json.dumps(earlier, indent=2))
    process, family = start_long_run(spotdrill, marker, stage)
    process.kill()
    spotdrill.finish(process)
    wait_until(lambda: not survivors(marker, family), 10)
    assert not (spotdrill.out / "result.json").exists()
    outcome = spotdrill("check", spotdrill.out)
    assert (outcome.status, "cut short" in outcome.output) == (3, True)


def test_killing_the_backend_is_inconclusive(spotdrill, marker):
    code = 'serve(lambda it: [time.sleep(0.02) for _ in iter(lambda: os.path.exists("go"), True)] and 0 or handle(it))'
    write_testbed(spotdrill, code, worker={"env": {"MARKER": marker}}, resources={"buckets": ["uploads"]})
    process = spotdrill.start("run", "clean")
    wait_until(lambda: read_events(spotdrill.out / "clean/history.jsonl", "received"))
    children = psutil.Process(process.pid).children()
    [backend] = [it for it in children if any("moto_server" in word for word in it.cmdline())]
    backend.kill()
    spotdrill.write("go", "")
    outcome = spotdrill.finish(process)
    assert (outcome.status, "backend" in outcome.output, survivors(marker)) == (3, True, [])


@pytest.mark.parametrize("room", [0, 1500, 4000])
def test_file_that_cannot_grow_is_never_a_pass(spotdrill, marker, room):
    write_testbed(spotdrill, worker={"env": {"MARKER": marker}}, jobs={"count": 8})
    done = subprocess.run(
        [*SPOTDRILL, "run", "clean"],
        cwd=spotdrill.folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, "Traceback" in done.stderr) == (3, False), done.stdout + done.stderr
    assert "cannot be" in done.stdout + done.stderr
    assert survivors(marker) == []


@pytest.mark.parametrize("kilobytes", [4, 12, 20, 28, 44])
def test_full_disk_is_never_a_pass(spotdrill, marker, kilobytes):
    """The results go to a real file system of that size, in a mount namespace of this test's own."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    require(shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0, "no user namespaces")
    write_testbed(spotdrill, worker={"env": {"MARKER": marker}}, jobs={"count": 8})
    spotdrill.out.mkdir()
    script = f'mount -t tmpfs -o size={kilobytes}k full spotdrill-out && "$@"; echo "status $?"; cat */result.json'
    command = [*unshare, "sh", "-c", script, "sh", *SPOTDRILL, "run", "clean"]
    output = subprocess.run(
        command, cwd=spotdrill.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    assert ("status 3" in output, "No space left" in output, "Traceback" in output) == (True, True, False), output
    assert '\n  "verdict": "pass"' not in output
    assert survivors(marker) == []
