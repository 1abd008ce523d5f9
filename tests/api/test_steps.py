"""Driving a testbed step by step."""

import time
from datetime import timedelta

import boto3
import psutil
import pytest

from spotdrill.api import DrillFailed, SpecError, Testbed
from tests.api.beds import bed
from tests.support import read_events, wait_until


@pytest.fixture
def start(tmp_path):
    before = psutil.Process().children(recursive=True)
    yield lambda settings, overrides=None: Testbed(settings, out=tmp_path).start(overrides)
    assert psutil.Process().children(recursive=True) == before


def events(tmp_path, kind):
    return read_events(tmp_path / "run-1/step-by-step/history.jsonl", kind)


def test_a_killed_tasks_job_comes_back_after_its_visibility_timeout(start):
    with start(bed()) as live:
        [job] = live.send(1)
        arrival = live.wait_for("received")
        assert (arrival.task, arrival.jobs) == ("worker-1", (job,))
        assert live.kill() == ["worker-1"]
        began = live.now
        live.advance(timedelta(seconds=70))
        assert began + 70 <= live.now < began + 85
        assert (live.tasks, live.done) == (["worker-2"], [])
        live.wait_for("done")
        assert live.done == [job]
        [requeue] = live.finish()["step-by-step"].requeues
    assert (requeue.next_task, requeue.released) == ("worker-2", False)


def test_a_slow_test_misses_no_point(start, tmp_path):
    with start(bed(seconds=0)) as live:
        live.wait_for("polling")
        live.advance(1)
        jobs = live.send(3)
        wait_until(lambda: events(tmp_path, "received"))
        paused = time.monotonic()
        wait_until(lambda: time.monotonic() > paused + 0.3)  # ample for all three, were nothing held
        assert live.done == []
        assert live.wait_for("received").jobs == (jobs[0],)
        assert live.wait_for("deleting", nth=2).jobs == (jobs[1],)
        assert live.done == jobs[:2]


def test_work_stands_still_until_the_fault_lands(start):
    with start(bed("exits-at-once")) as live:
        [job] = live.send(1)
        live.wait_for("working")
        paused = time.monotonic()
        wait_until(lambda: time.monotonic() > paused + 0.5)  # longer than the job
        live.interrupt()
        live.wait_for("stopped")
        result = live.finish(check=False)
    assert [(it.kind, it.jobs) for it in result.findings] == [("stranded", (job,))]


def test_work_too_short_to_catch_is_caught_at_the_next_job(start):
    with start(bed(seconds=0)) as live:
        live.send(2)
        [job] = live.wait_for("working").jobs
        assert job not in live.done
        live.interrupt()


def test_leaving_the_block_checks_the_verdict(start, tmp_path):
    def lose_a_job():
        with start(bed("deletes-first")) as live:
            live.send()
            live.wait_for("deleted")
            live.kill()

    with pytest.raises(DrillFailed, match=r"(?s)FAIL lost.*worker-1 deletes job-.*worker-1 dies of SIGKILL") as failure:
        lose_a_job()
    assert "spotdrill replay" not in str(failure.value) + (tmp_path / "run-1/summary.md").read_text()


def test_a_testbed_that_did_nothing_does_not_pass(start):
    with pytest.raises(DrillFailed, match="No job was sent"), start(bed()):
        pass


def test_several_faults_land_at_one_point(start, tmp_path):
    with start(bed(), {"service": {"desired_count": 2}}) as live:
        live.wait_for("steady")
        live.send(2)
        first, second = live.wait_for("deleting"), live.wait_for("deleting")
        assert first.task != second.task
        assert live.fault({"drought": {"for": "5m"}}) == []
        assert live.interrupt() == live.kill() == [second.task]
        live.wait_for("steady")
        assert live.now > 300
        result = live.finish(check=False)
    assert [(it["fault"], it.get("point")) for it in events(tmp_path, "fault-fired")] == [
        ("drought", "deleting"),
        ("interrupt", "deleting"),
        ("kill", "deleting"),
    ]
    assert result["step-by-step"].jobs_done == 2


def test_a_batch_takes_one_line_of_the_timeline(start):
    with start(bed("batches"), {"jobs": {"items": 50}}) as live:
        [job] = live.send(1)
        explained = live.finish().explain()
    assert f"worker-1 finishes {job}" in explained
    assert "item-" not in explained


def test_a_short_poller_reaches_polling(start):
    with start(bed("short-polls")) as live:
        live.wait_for("polling")
        live.wait_for("polling", within="30s")
        live.send(1)


def test_the_test_can_use_the_endpoint(start):
    with start(bed()) as live:
        live.send(2)
        sqs = boto3.client("sqs", endpoint_url=live.environment["AWS_ENDPOINT_URL"])
        depth = sqs.get_queue_attributes(QueueUrl=live.environment["QUEUE_URL"], AttributeNames=["All"])["Attributes"]
        assert depth["ApproximateNumberOfMessages"] == "2"


def test_wrong_steps_name_their_cause_and_leave_the_testbed_usable(start):
    with start(bed()) as live:
        for step, message in [
            (lambda: live.wait_for("recieved"), "Use `received`"),
            (lambda: live.wait_for("polling", service="nobody"), "not a service here"),
            (lambda: live.fault("explode"), "not a fault"),
            (lambda: live.fault("drought", "worker-1"), "aims at no task"),
            (lambda: live.advance("soon"), "not a duration"),
            (lambda: live.send(0), "count"),
        ]:
            with pytest.raises(SpecError, match=message):
                step()
        for step, message in [
            (lambda: live.kill("worker-7"), "no running task is named 'worker-7'"),
            (lambda: live.wait_for("stopped"), "no fault has hit a task"),
            (lambda: live.wait_for("done"), "no job has been sent"),
        ]:
            with pytest.raises(DrillFailed, match=message):
                step()
        live.send(1)
        with pytest.raises(DrillFailed, match=r"(?s)no task got there in time.*worker-1 deletes job-"):
            live.wait_for("extending", within="2m")
    with pytest.raises(SpecError, match="after the testbed had finished"):
        live.send()


def test_a_worker_that_cannot_start_shows_its_output(start):
    broken = bed() | {"worker": {"command": ["sh", "-c", "echo no such module; exit 1"]}}
    with pytest.raises(DrillFailed, match=r"(?s)exited with status 1.*no such module"), start(broken) as live:
        live.wait_for("polling")


def test_an_error_in_the_block_ends_the_tasks_and_is_kept(start, tmp_path):
    def fail_at_work():
        with start(bed()) as live:
            live.send()
            live.wait_for("working")
            raise KeyError("the test's own")

    with pytest.raises(KeyError):
        fail_at_work()
    assert [it["reason"] for it in events(tmp_path, "ended")] == ["cancelled"]


def test_a_step_waits_for_a_chosen_call(tmp_path):
    with Testbed(bed(), out=tmp_path).start() as live:
        jobs = live.send(1)
        assert live.wait_for("calling", call="sqs:DeleteMessage").jobs == tuple(jobs)
