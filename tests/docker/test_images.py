"""Mistakes that only an image shows, and the Node probe worker."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from spotdrill.containers.old_builds import clear_old_builds, is_old
from tests.run.workers import write_testbed
from tests.support import WORKERS

pytestmark = pytest.mark.docker

NODE = WORKERS / "probe-node"


def test_shell_form_cmd_is_killed_and_pid_1_is_named(spotdrill):
    minimal = WORKERS / "minimal"
    spotdrill.write("worker.py", (minimal / "worker.py").read_text())
    spotdrill.write("Dockerfile", (minimal / "Dockerfile").read_text() + "CMD python3 worker.py\n")
    spotdrill.write("spotdrill.yaml", {"worker": {"build": "."}, "done": {"log": "^stored "}})
    outcome = spotdrill("run", "interrupt-working", "--backend", "embedded")
    (finding,) = (it for it in outcome.scenario("interrupt-working")["findings"] if it["severity"] == "fail")
    assert (outcome.status, finding["kind"]) == (1, "killed")
    assert "PID 1 is `sh`" in finding["cause"]


def test_90s_drain_under_the_default_stop_timeout_is_caught(spotdrill):
    testbed = yaml.safe_load((NODE / "published.yaml").read_text()) | {"folder": str(NODE)}
    del testbed["worker"]["stop_timeout"]
    spotdrill.write("spotdrill.yaml", testbed)
    outcome = spotdrill("run", "interrupt-stuck", "--backend", "embedded")
    assert outcome.status == 1
    assert "killed" in {kind for kind, _ in outcome.findings("fail")}


def test_published_node_worker_abandons_its_poll(spotdrill):
    outcome = spotdrill("run", "clean", "interrupt-polling", "-f", NODE / "published.yaml", "--backend", "embedded")
    assert outcome.verdicts == {"clean": "pass", "interrupt-polling": "fail"}
    assert {kind for kind, _ in outcome.findings("fail")} == {"abandoned-poll"}


def test_corrected_node_worker_passes_the_standard_suite(spotdrill):
    outcome = spotdrill("run", "-f", NODE / "spotdrill.yaml")
    assert (outcome.status, set(outcome.verdicts.values())) == (0, {"pass"})
    (began,) = outcome.events("clean", "began")
    assert (began["runtime"], began["backend"]) == ("docker", "localstack")


def test_worker_that_runs_out_of_memory_is_told_so(spotdrill):
    script = (WORKERS / "minimal" / "worker.py").read_text().replace("time.sleep(0.3)", "b'x' * 500_000_000")
    spotdrill.write("worker.py", script)
    spotdrill.write("Dockerfile", (WORKERS / "minimal" / "Dockerfile").read_text())
    testbed = {"worker": {"build": ".", "memory": 128}, "queue": {"max_receive_count": 1}, "jobs": {"count": 1}}
    spotdrill.write("spotdrill.yaml", testbed | {"done": {"log": "^stored "}})
    outcome = spotdrill("run", "clean", "--backend", "embedded")
    assert outcome.status == 1
    assert ("crashed", "out-of-memory") in outcome.findings("fail")


def test_runaway_container_is_ended(spotdrill, base_image):
    code = "for _ in range(8): os.fork()\nwhile True: pass"
    write_testbed(spotdrill, code, worker={"command": "python3 worker.py"}, bounds={"threads": 50})
    outcome = spotdrill("run", "clean", "--runtime", "docker", "--backend", "embedded")
    assert outcome.status == 3
    assert "raise `bounds.threads`" in outcome.scenario("clean")["reasons"][0]


def test_a_replaced_build_is_cleared_after_an_hour(spotdrill, client, base_image):
    mark = uuid.uuid4().hex
    write_testbed(spotdrill, worker={"build": ".", "command": "false"})
    for version in (1, 2):
        spotdrill.write("Dockerfile", f"FROM {base_image}\nLABEL {mark}={version}\n")
        spotdrill("run", "clean", "--backend", "embedded")

    def versions():
        return sorted(image.labels[mark] for image in client.images.list(filters={"label": mark}))

    assert versions() == ["1", "2"]
    clear_old_builds(client.api, datetime.now(UTC) + timedelta(hours=2))
    assert versions() == ["2"]


@pytest.mark.parametrize(
    ("name", "days", "expected"),
    [("spotdrill-build:0a1b", 13, False), ("spotdrill-build:0a1b", 15, True), ("yours:replaced-0a1b", 99, False)],
)
def test_only_our_own_unused_builds_are_old(name, days, expected):
    assert is_old(name, timedelta(days=days)) is expected
