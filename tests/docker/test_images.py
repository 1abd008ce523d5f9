"""Mistakes that only an image shows, and the Node probe worker."""

import pytest
import yaml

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
