"""Handwritten histories, with a pause that may have changed them and with one that cannot have."""

import pytest

from spotdrill.driver.pause_effects import Pause, PauseEffects
from spotdrill.history import events
from spotdrill.history.automation_events import InvocationEnded
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import History
from spotdrill.spec import testbed as spec

TASK, JOB = "worker-1", "job-00000001"
TESTBED = {
    "folder": ".",
    "services": {"worker": {"command": ["worker"]}},
    "queues": {"jobs": {"name": "jobs"}},
    "jobs": {"max_duration": 5},
    "done": {"log": "stored"},
    "expect": {"max_delay": 10},
}
HOLDS_A_JOB = [
    events.Began(0, 1, "", "test", TESTBED, {}, 0, 0, "process", "embedded", False),
    events.TaskStarted(0, TASK, "worker", stop_timeout=10),
    events.JobSent(10, JOB),
    events.Enqueued(10, "m", "jobs", (JOB,)),
    events.Received(10, TASK, "m", 1, 1, until=40, asked_at=10),
    events.Replied(10, TASK, (1,), "delivered"),
]


def done(t):
    return [events.Evidence(t, JOB, TASK, 1), events.Deleted(t, TASK, "m", 1, "applied")]


def signalled(t):
    return events.Signalled(t, TASK, "SIGTERM", ())


def ended(t, by="itself"):
    return events.TaskEnded(t, TASK, 0, by)


# What happens next, the pause that spoils it, a harmless one, and what is said.
CASES = [
    ([*done(11), signalled(12), ended(22, "stop-timeout")], (13, 18), (13, 13.5), "still running at stopTimeout"),
    ([*done(11), signalled(12), ended(22.4)], (21.8, 22.4), (13, 18), "not killed at stopTimeout"),
    ([signalled(11), ended(15)], (12, 15), (12, 12.5), "left a message behind"),
    ([signalled(19), ended(21)], (11, 14), (1, 9), "came back in time"),
    (done(40.5), (39.8, 40.5), (1, 9), "visibility timeout ran out"),
    ([events.Reappeared(40, "m", 1)], (11, 30), (11, 12), "visibility timeout ran out"),
    ([ended(16, "teardown")], (11, 16), (1, 9), "stopped working"),
    ([ended(13)], (11, 13), (1, 9), "exited"),
    ([events.Unread(13, TASK, (1,))], (11, 13), (1, 9), "hung up"),
    ([*done(11), ended(15, "kill")], (12, 15), (12, 14), "landed late"),
    ([*done(11), ended(11, "kill")], (10.5, 11), (10.1, 10.6), "landed late"),
    ([events.FaultFired(11, 0, "interrupt", "polling"), events.JobSent(14, "j")], (11.1, 14), (1, 9), "too late"),
    ([InvocationEnded(30, "notify", 1, "", "hung")], (12, 30), (1, 9), "notify failed"),
    ([events.Polled(14, TASK, "jobs", 1)], (11, 14), (1, 9), "time ran out"),
    (done(21), (11, 21), (11, 11.2), "`late`"),
]


def effect(later, start, end, testbed=TESTBED):
    history, ledger = [*HOLDS_A_JOB, *later], Ledger()
    effects = PauseEffects(spec.Testbed.model_validate(testbed), ledger)
    for event in history:
        ledger.apply(event)
        if event.t >= end and not effects.pauses:
            effects.add(Pause(start, end, end - start))
        if found := effects.of(event):
            return found
    return effects.at_the_end(lambda: History(history))


@pytest.mark.parametrize(("later", "spoiling", "harmless", "said"), CASES, ids=[case[-1] for case in CASES])
def test_only_a_pause_that_may_have_mattered_is_a_doubt(later, spoiling, harmless, said):
    assert said in effect(later, *spoiling)
    assert effect(later, *harmless) is None


def test_job_that_died_with_its_task_stays_lost():
    lost = [events.Deleted(11, TASK, "m", 1, "applied"), ended(11, "kill"), events.Polled(15, "worker-2", "jobs", 1)]
    assert effect(lost, 12, 15, TESTBED | {"expect": {}}) is None
