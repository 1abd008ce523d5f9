"""spotdrill itself is stopped while its worker runs on: the verdict is the usual one, or inconclusive."""

import signal
import subprocess
import sys

from tests.run.workers import SHARES_ITS_FOLDER, write_testbed
from tests.support import read_events, wait_until

# `pause` has the test stop spotdrill, and lets it go on once `seconds` of the worker's own time have passed.
# It spins, since a sleep would be skipped.
PAUSES = """
import pathlib

def pause(seconds, times=1):
    number = len(list(pathlib.Path().glob("pause-*")))
    if number < times:
        pathlib.Path(f"pause-{number}").touch()
        while not os.path.exists(f"stopped-{number}"):
            pass
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass
    pathlib.Path(f"resume-{number}").touch()
"""
ONE_JOB = {"count": 1, "max_duration": 1}


def obey_pauses(folder, process):
    def wait_for(name):
        wait_until(lambda: process.poll() is not None or (folder / name).exists())
        return process.poll() is None

    pauses = 0
    while wait_for(f"pause-{pauses}"):
        process.send_signal(signal.SIGSTOP)
        try:
            (folder / f"stopped-{pauses}").touch()
            wait_for(f"resume-{pauses}")
        finally:
            process.send_signal(signal.SIGCONT)
        pauses += 1
    return pauses


def run_paused(spotdrill, scenario, code, worker=None, **settings):
    write_testbed(spotdrill, PAUSES + code, SHARES_ITS_FOLDER | (worker or {}), **{"jobs": ONE_JOB} | settings)
    process = spotdrill.start("run", scenario)
    pauses = obey_pauses(spotdrill.folder, process)
    return spotdrill.finish(process), pauses


def test_worker_that_outlasts_stop_timeout_during_a_pause_still_fails(spotdrill):
    code = "serve(wait=1)\npause(2.5)"
    outcome, pauses = run_paused(spotdrill, "interrupt-working", code, worker={"stop_timeout": 2})
    assert (outcome.status, outcome.findings("fail"), pauses) == (1, {("killed", "drain-overruns")}, 1)


def test_worker_whose_delete_waits_past_stop_timeout_still_passes(spotdrill):
    code = """
def act(message):
    time.sleep(0.5)
    if stopping and not os.path.exists("pause-0"):
        pause(2.5)
    handle(message, 0)
serve(act, wait=1)
"""
    outcome, pauses = run_paused(spotdrill, "interrupt-working", code, worker={"stop_timeout": 2})
    assert (outcome.status, outcome.findings(), pauses) == (0, set(), 1)


LEASE_RUNS_OUT = "serve(lambda message: [pause(1.3, times=99), handle(message, 0)])"


def test_pause_that_keeps_spoiling_a_scenario_is_inconclusive_and_saved(spotdrill):
    outcome, _ = run_paused(spotdrill, "clean", LEASE_RUNS_OUT, queue={"visibility_timeout": 1})
    checked = spotdrill("check", spotdrill.out)
    for shown in (outcome, checked):
        assert shown.status == 3
        assert "paused or starved" in shown.output
        assert "a visibility timeout ran out on worker-1" in " ".join(shown.output.split())


def test_pause_that_changes_nothing_costs_nothing(spotdrill):
    code = "serve(lambda message: [pause(0.6, times=99), handle(message, 0)])"
    outcome, pauses = run_paused(spotdrill, "clean", code, jobs={"count": 1, "max_duration": 5})
    assert (outcome.status, pauses) == (0, 1)


def test_steps_cannot_be_run_again_so_they_are_inconclusive(spotdrill):
    write_testbed(spotdrill, PAUSES + LEASE_RUNS_OUT, SHARES_ITS_FOLDER, jobs=ONE_JOB, queue={"visibility_timeout": 1})
    steps = """
import spotdrill.api
with spotdrill.api.Testbed().start() as testbed:
    testbed.send()
    testbed.wait_for("done")
    print(testbed.finish(check=False).verdict)
"""
    command = [sys.executable, "-c", steps]
    with subprocess.Popen(command, cwd=spotdrill.folder, stdout=subprocess.PIPE, text=True) as process:
        obey_pauses(spotdrill.folder, process)
        assert process.stdout.read() == "inconclusive\n"
    [history] = spotdrill.out.rglob("history.jsonl")
    assert "paused or starved" in read_events(history, "ended")[0]["detail"]
