"""Runs that collide, break or are stopped. After each test, conftest.py checks that nothing is left."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from spotdrill.containers.leftovers import remove_dead_runs
from spotdrill.containers.owner import LOCK_LABEL, RUN_LABEL, Owner
from tests.docker.hosting import owned_by
from tests.run.workers import write_testbed
from tests.support import ROOT, SPOTDRILL, WORKERS, read_events, require, wait_until

MINIMAL = ("-f", WORKERS / "minimal" / "spotdrill.yaml", "--runtime", "docker")
EMBEDDED = ("--backend", "embedded")


@pytest.fixture
def long_run(spotdrill):
    """Starts a run that goes on until it is stopped, with a volume, and returns once its task has called."""
    spotdrill.write(
        "long.yaml", {"duration": "1h", "service": {"launch_time": 0}, "worker": {"volumes": ["scratch:/scratch"]}}
    )
    started = []

    def start(out, *flags):
        started.append(spotdrill.start("run", "long.yaml", "--real-time", "--out", out, *MINIMAL, *flags))
        wait_until(lambda: read_events(spotdrill.folder / out / "long" / "history.jsonl", "task-called"), 90)
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait()
        process.stdout.close()


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.mark.docker
def test_two_runs_at_once_do_not_collide_and_publish_only_on_loopback(spotdrill, long_run, client, tmp_path):
    first = long_run("first")
    theirs = owned_by(client, tmp_path)
    containers = [it for it in client.containers.list(ignore_removed=True) if it.name in theirs]
    published = [binding for it in containers for bindings in it.ports.values() for binding in bindings or ()]
    assert [it["HostIp"] for it in published] == ["127.0.0.1"]
    assert not any("docker.sock" in mount["Source"] for it in containers for mount in it.attrs["Mounts"])

    assert spotdrill("run", "kill-working", *MINIMAL, env={"COMPOSE_PROJECT_NAME": "same"}).status == 0
    assert owned_by(client, tmp_path) == theirs
    first.send_signal(signal.SIGINT)
    outcome = spotdrill.finish(first)
    assert outcome.status == 3
    assert "stopped by SIGINT" in outcome.output


@pytest.mark.docker
def test_ctrl_c_while_starting_leaves_nothing(client, tmp_path):
    """A terminal signals the whole process group, Compose included."""
    command = [*SPOTDRILL, "run", "--quick", *MINIMAL]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as process:
        wait_until(lambda: owned_by(client, tmp_path))
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 3


@pytest.mark.docker
def test_next_run_removes_only_what_a_killed_run_left(spotdrill, long_run, client, tmp_path):
    long_run("alive", *EMBEDDED)
    alive = owned_by(client, tmp_path)
    elsewhere = {RUN_LABEL: "00000000", LOCK_LABEL: "/another/machine/spotdrill/runs/00000000/lock"}
    bystanders = [client.volumes.create(labels=labels) for labels in ({}, elsewhere)]
    try:
        killed = long_run("killed", *EMBEDDED)
        assert len(owned_by(client, tmp_path)) == 2 * len(alive) == 14  # each: 3 containers, a network and 3 volumes
        killed.kill()
        killed.wait()
        # Its task and its tracer end with it, and only the idle `ecs` service waits for the next run.
        theirs = set(owned_by(client, tmp_path)) - set(alive)
        wait_until(lambda: len(theirs & {listed["Names"][0][1:] for listed in client.api.containers()}) == 1)
        assert spotdrill("run", "clean", *MINIMAL, *EMBEDDED).status == 0
        assert owned_by(client, tmp_path) == alive
    finally:
        for volume in bystanders:
            volume.remove()  # raises if it has gone


@pytest.mark.docker
def test_run_without_docker_clears_what_repeated_ctrl_c_left(spotdrill, long_run, client, tmp_path):
    stopped = long_run("stopped", *EMBEDDED)
    history = spotdrill.folder / "stopped" / "long" / "history.jsonl"
    stopped.send_signal(signal.SIGINT)
    wait_until(lambda: read_events(history, "ended"))
    wait_until(lambda: stopped.send_signal(signal.SIGINT) or stopped.poll() is not None)
    write_testbed(spotdrill)
    assert spotdrill("run", "clean").status == 0
    assert (owned_by(client, tmp_path), list((tmp_path / "cache/spotdrill/runs").iterdir())) == ([], [])


@pytest.mark.docker
def test_folder_of_a_run_that_made_nothing_goes_unless_it_lives_or_used_another_engine(client, monkeypatch):
    alive, dead = Owner(), Owner()
    with monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", "unix:///another/engine")
        elsewhere = Owner()
    dead.release()
    elsewhere.release()
    remove_dead_runs(client.api)
    alive.release()
    assert [owner.folder.exists() for owner in (alive, dead, elsewhere)] == [True, False, True]


@pytest.mark.docker
def test_backend_that_dies_gives_exit_3(spotdrill, client, tmp_path):
    spotdrill.write("long.yaml", {"duration": "1h", "service": {"launch_time": 0}, "jobs": {"every": "1s", "count": 1}})
    with spotdrill.start("run", "long.yaml", "--real-time", *MINIMAL) as process:
        wait_until(lambda: read_events(spotdrill.out / "long" / "history.jsonl", "deleted"), 90)
        (backend,) = (name for name in owned_by(client, tmp_path) if "localstack" in name)
        client.containers.get(backend).kill()
        outcome = spotdrill.finish(process)
    assert outcome.status == 3
    assert "LocalStack exited with status 137" in outcome.output


@pytest.mark.docker
def test_engine_whose_loopback_and_processes_are_not_ours_works(tmp_path):
    """As with a virtual machine, or a CI job that has the Docker socket: no published port or task can be seen."""
    apart = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    require(sys.platform == "linux" and subprocess.run([*apart, "true"]).returncode == 0, "needs root on Linux")
    assert subprocess.run([*apart, *SPOTDRILL, "run", "kill-working", *MINIMAL], cwd=tmp_path).returncode == 0
    events = read_events(tmp_path / "spotdrill-out" / "kill-working" / "history.jsonl")
    assert sum(event["seconds"] for event in events if event["event"] == "jumped") > 60


@pytest.mark.docker
def test_missing_image_gives_exit_3(spotdrill, closed_port):
    image = f"127.0.0.1:{closed_port}/missing:1"
    spotdrill.write("spotdrill.yaml", {"worker": {"image": image}})
    outcome = spotdrill("run", "--quick", *EMBEDDED)
    assert outcome.status == 3
    assert outcome.output.count(f"The image {image} is not here") == 1

    outcome = spotdrill("run", "clean", *MINIMAL, env={"SPOTDRILL_LOCALSTACK_IMAGE": image})
    assert outcome.status == 3
    assert "SPOTDRILL_LOCALSTACK_IMAGE" in outcome.output


@pytest.mark.docker
def test_failed_build_gives_exit_3(spotdrill, base_image):
    spotdrill.write("Dockerfile", f"FROM {base_image}\nRUN echo $((6 * 7)) went wrong && false")
    spotdrill.write("spotdrill.yaml", {"worker": {"build": "."}})
    outcome = spotdrill("run", "clean", *EMBEDDED)
    assert outcome.status == 3
    assert "42 went wrong" in outcome.output


def test_no_engine_gives_exit_3(spotdrill, closed_port):
    outcome = spotdrill("run", "clean", *MINIMAL, env={"DOCKER_HOST": f"tcp://127.0.0.1:{closed_port}"})
    assert outcome.status == 3
    assert "No Docker engine answers" in outcome.output


def test_make_chaos_says_in_one_line_why_it_runs_without_containers(closed_port):
    check = [sys.executable, "-m", "spotdrill.containers", "workers/probe"]
    environment = os.environ | {"DOCKER_HOST": f"tcp://127.0.0.1:{closed_port}"}
    finished = subprocess.run(check, cwd=ROOT, env=environment, capture_output=True, text=True)
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 1
    assert line.startswith("Running without containers. No Docker engine answers")
