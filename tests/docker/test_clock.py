"""Whole runs, with tasks, sidecars and Compose services on the scenario's clock."""

import json
from datetime import UTC, datetime

import pytest

from tests.run.workers import write_testbed

pytestmark = pytest.mark.docker

EMBEDDED = ("--backend", "embedded")
START = datetime(2031, 5, 6, tzinfo=UTC)
OFF_THE_CLOCK = "Time is not skipped while a task runs"

# It tells when it began, the date, and how many minutes its own timer has counted.
CALENDAR = """
import json, socket, threading, time
began, minutes = time.time(), []
threading.Thread(target=lambda: [minutes.append(time.sleep(60)) for _ in range(999)]).start()
with socket.create_server(("", 7000)) as server:
    while True:
        with server.accept()[0] as caller:
            caller.sendall(json.dumps([began, time.time(), len(minutes)]).encode())
"""

LONG_JOBS = """
import socket

def work(message):
    for second in range(1, 201):
        time.sleep(1)
        if second % 25 == 0:
            set_visibility(message, 60)
    told = [json.loads(socket.create_connection((host, 7000)).recv(99)) for host in ("calendar", "localhost")]
    print("dates", json.dumps([time.time(), *told]))
    handle(message, 0)

serve(work)
"""


def test_jobs_of_minutes_are_skipped_and_every_date_follows_the_clock(spotdrill, base_image):
    calendar = {"image": base_image, "command": ["python3", "-c", CALENDAR]}
    service = calendar | {"expose": [7000], "user": "nobody", "init": True, "read_only": True, "cap_drop": ["ALL"]}
    spotdrill.write("compose.yaml", {"services": {"calendar": service}})
    worker = {"init": True, "sidecars": {"calendar": calendar | {"init": True}}}
    write_testbed(spotdrill, LONG_JOBS, worker, compose="compose.yaml", jobs={"count": 2, "max_duration": 210})
    steps = [{"at": "working", "do": {"freeze": {"for": 20}}}]
    spotdrill.write("dated.yaml", {"start": START.isoformat(), "steps": steps})
    outcome = spotdrill("run", "dated.yaml", *EMBEDDED)
    assert outcome.verdicts == {"dated": "pass"}
    assert sum(jump["seconds"] for jump in outcome.events("dated", "jumped")) > 360

    lines = (outcome.out / "dated" / "logs" / "worker-1.log").read_text().splitlines()
    dates = [json.loads(line.removeprefix("dates ")) for line in lines if line.startswith("dates ")]
    for (own, *others), deleted in zip(dates, outcome.events("dated", "deleted"), strict=True):
        assert own - START.timestamp() == pytest.approx(deleted["t"], abs=10)
        for began, date, minutes in others:
            assert began == pytest.approx(START.timestamp(), abs=60)
            assert date == pytest.approx(own, abs=10)
            assert minutes == pytest.approx(deleted["t"] / 60, abs=1.5)
    assert len(dates) == 2


def test_sidecar_that_ignores_its_signal_is_killed_at_stop_timeout_on_the_clock(spotdrill):
    worker = {"sidecars": {"deaf": {"command": "sleep 9999"}}}
    code = "serve(lambda message: handle(message) or sys.exit(5))"
    write_testbed(spotdrill, code, worker, jobs={"count": 1})
    outcome = spotdrill("run", spotdrill.write("long.yaml", {"duration": 130}), *EMBEDDED)
    (deleted,), (exited, *_) = (outcome.events("long", kind) for kind in ("deleted", "task-ended"))
    assert (exited["exit_code"], exited["container"]) == (5, "worker")
    assert exited["t"] - deleted["t"] == pytest.approx(115, abs=10)
    assert sum(jump["seconds"] for jump in outcome.events("long", "jumped")) > 100


@pytest.mark.parametrize(
    ("change", "is_base", "reason"),
    [
        ("RUN touch /usr/bin/sudo\nUSER nobody", False, "has /usr/bin/sudo, which does not work under a tracer"),
        ("RUN find /usr -name '_ctypes*.so' -delete", True, "the tracer did not start (ModuleNotFoundError"),
    ],
)
def test_where_tracing_cannot_work_a_run_is_slow_and_right_and_doctor_says_so(
    spotdrill, client, base_image, change, is_base, reason
):
    folder = spotdrill.write("image/Dockerfile", f"FROM {base_image}\n{change}").parent
    image = client.images.build(path=str(folder), rm=True, network_mode="none")[0].id
    worker = {"image": image, "volumes": ["./worker.py:/worker.py:ro"]}
    write_testbed(spotdrill, "serve(wait=1)", worker, jobs={"count": 1}, queue={"visibility_timeout": 5})
    env = {"SPOTDRILL_BASE_IMAGE": image} if is_base else {}
    outcome = spotdrill("run", "clean", "interrupt-deleting", *EMBEDDED, env=env)
    assert outcome.status == 0
    for output in (outcome.output, spotdrill("doctor", env=env).output):
        said = " ".join(output.split())
        assert (said.count(OFF_THE_CLOCK), said.count(reason)) == (1, 1)


def test_doctor_says_that_containers_are_on_the_clock(spotdrill):
    assert "yes  container clock" in spotdrill("doctor").output
