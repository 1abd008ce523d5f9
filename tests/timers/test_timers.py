"""Workers whose verdict turns on their own timers, and what happens where they cannot be on the clock."""

import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.cases.expectations import assert_as_expected
from tests.cases.prepare import cases_in
from tests.run.workers import run_steps, write_testbed

CASES = cases_in(Path(__file__).parent)
OFF_THE_CLOCK = "Time is not skipped while a task runs"


@pytest.mark.parametrize("case", CASES, ids=[f"{case.file.parent.name}-{case.file.stem}" for case in CASES])
def test_verdict_and_cause(spotdrill, case):
    assert OFF_THE_CLOCK not in assert_as_expected(spotdrill, case).output


def skipped_until(outcome, scenario, kind):
    """The seconds that were jumped over before the first event of this kind."""
    until = outcome.events(scenario, kind)[0]["t"]
    return sum(jump["seconds"] for jump in outcome.events(scenario, "jumped") if jump["t"] <= until)


def test_no_time_is_skipped_while_a_job_computes(spotdrill):
    code = """
    def compute(message):
        until = time.process_time() + 3
        while time.process_time() < until:
            pass
        handle(message, 0)
    serve(compute)
    """
    write_testbed(spotdrill, code, jobs={"count": 1, "max_duration": 1})
    outcome = spotdrill("run", "clean")
    assert (outcome.status, outcome.findings(), len(outcome.events("clean", "received"))) == (0, set(), 1)
    assert skipped_until(outcome, "clean", "deleted") < 1


def test_alarm_ends_a_job_that_hangs(spotdrill):
    code = """
    def time_out(*_):
        raise TimeoutError
    def guarded(message):
        signal.alarm(60)
        try:
            time.sleep(1e6)
        except TimeoutError:
            handle(message, 0)
    signal.signal(signal.SIGALRM, time_out)
    serve(guarded)
    """
    write_testbed(spotdrill, code, jobs={"count": 1})
    outcome = spotdrill("run", "clean")
    [received], [deleted] = outcome.events("clean", "received"), outcome.events("clean", "deleted")
    assert (outcome.status, deleted["t"] - received["t"]) == (0, pytest.approx(60, abs=10))
    assert skipped_until(outcome, "clean", "deleted") > 50


def test_worker_has_the_scenarios_date(spotdrill):
    write_testbed(spotdrill, "print(time.strftime('%Y-%m-%d', time.gmtime())); serve()")
    outcome = run_steps(spotdrill, start=datetime(2031, 5, 6, 12, tzinfo=UTC).isoformat())
    assert (outcome.out / "steps/logs/worker-1.log").read_text().startswith("2031-05-06\n")


def test_low_max_duration_is_named_when_it_fails_a_slow_job(spotdrill):
    code = "serve(lambda message: handle(message, 20_000))"
    write_testbed(spotdrill, code, jobs={"count": 1, "max_duration": 1})
    [finding] = spotdrill("run", "clean").scenario("clean")["findings"]
    assert (finding["code"], "raise jobs.max_duration" in finding["fix"]) == ("hung", True)


def test_jobs_of_many_minutes_need_no_max_duration(spotdrill):
    code = """
    def slowly(message):
        for _ in range(20):
            set_visibility(message, 90)
            time.sleep(60)
        handle(message, 0)
    serve(slowly)
    """
    write_testbed(spotdrill, code)
    outcome = spotdrill("run", "clean", "kill-working")
    assert (outcome.status, outcome.findings()) == (0, set())


def assert_slow_and_right(outcome, reason):
    said = " ".join(outcome.output.split())
    assert (outcome.status, said.count(OFF_THE_CLOCK), said.count(reason)) == (0, 1, 1)
    assert skipped_until(outcome, "clean", "deleted") == 0


def test_without_tracing_no_time_is_skipped_under_a_live_task_and_doctor_says_so(spotdrill):
    write_testbed(spotdrill, "serve(lambda message: handle(message, 1), wait=1)", jobs={"count": 1})
    switch, reason = {"SPOTDRILL_NO_TRACING": "1"}, "SPOTDRILL_NO_TRACING is set"
    assert_slow_and_right(spotdrill("run", "clean", "interrupt-deleting", env=switch), reason)
    assert f"no process clock {OFF_THE_CLOCK}: {reason}" in " ".join(spotdrill("doctor", env=switch).output.split())
    assert "yes  process clock" in spotdrill("doctor").output


def test_peer_that_keeps_real_time_stops_the_skipping_and_doctor_says_so(spotdrill):
    code = """
    import socket
    cache = socket.create_connection(os.environ["CACHE"].split(":"))
    serve(lambda message: handle(message, 1), wait=1)
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        write_testbed(spotdrill, code, {"env": {"CACHE": f"127.0.0.1:{port}"}}, jobs={"count": 1})
        assert_slow_and_right(spotdrill("run", "clean", "interrupt-deleting"), "which keeps real time")
    assert "Off the clock: CACHE names a server" in spotdrill("doctor").output
