"""Each expectation on a history that keeps it and on one that breaks it."""

import pytest

from spotdrill.checks.expectations import broken_expectations, service_figures, stalled_deployments
from spotdrill.checks.problem import Record
from spotdrill.errors import SpecError
from spotdrill.history import events
from spotdrill.history.ecs_events import AlarmChanged, ServiceActed, ServiceCounted
from spotdrill.spec.faults import Deploy
from spotdrill.spec.scenario import Scenario
from tests.ecs.rig import MIXED, Rig, make_testbed

ALARM = {"metric": {"service": "worker", "name": "RunningTaskCount"}, "comparison": "<", "threshold": 2}
NO_CAPACITY = ServiceActed(20, "worker", "SERVICE_TASK_PLACEMENT_FAILURE", "")


def record(history, testbed, end):
    ended = events.Ended(end, "settled", 1)
    return Record([*sorted(history, key=lambda event: event.t), ended], None, ended, testbed, Scenario())


def broken(history, end=1000, **top):
    testbed = make_testbed(done={"log": "stored"}, **top)
    return [(it.kind, it.cause.code, it.what) for it in broken_expectations(record(history, testbed, end))]


def job(number, sent, taken=(), done=None, slot=None, sender=None, kind="healthy"):
    name = f"job-{number}"
    history = [events.JobSent(sent, name, kind=kind, slot=slot), events.Enqueued(sent, name, "jobs", (name,), sender)]
    history += [events.Received(t, "worker-1", name, number * 10 + n, n + 1, t + 90, t) for n, t in enumerate(taken)]
    return history + ([] if done is None else [events.Evidence(done, name, "worker-1")])


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (job(1, 0, [1], 60), []),
        (job(1, 0, [60], 61), [("backlog", "job-1 took 61s; max_delay is 60s")]),
        (job(1, 0, [1], 61), [("slow-job", "job-1 took 61s; max_delay is 60s")]),
        (job(1, 0, [1, 91], 92), [("redelivered", "job-1 took 92s; max_delay is 60s")]),
        ([*job(1, 0, [90], 92), NO_CAPACITY], [("no-fallback", "job-1 took 92s; max_delay is 60s")]),
        (job(1, 900), [("backlog", "job-1 was still not done after 100s; max_delay is 60s")]),
        (job(1, 950), []),
        (job(1, 0, [1], kind="poison"), []),
    ],
)
def test_max_delay(history, expected):
    assert broken(history, expect={"max_delay": 60}) == [("late", *it) for it in expected]


def cycles(slot, done):
    return [it for n, t in enumerate(done) for it in job(10 * slot + n, 60 * n, [t] if t else [], t, slot)]


@pytest.mark.parametrize(
    ("done", "expected"),
    [
        ([1, 61, 121, 181], None),
        ([1, 170, 171, 181], "2m49s"),
        ([1, None, 121, 181], "120s"),
        ([100, 101, 121, 181], "100s"),
        ([1, 61, 121, None], "14m39s"),
    ],
)
def test_max_gap_is_judged_for_each_place_in_the_cycle(done, expected):
    found = broken(cycles(0, [1, 61, 121, 181]) + cycles(1, done), jobs={"every": 60}, expect={"max_gap": 90})
    what = f"Job 2 of the cycle had no result for {expected}; max_gap is 90s"
    assert found == ([("gap", "backlog", what)] if expected else [])


def test_a_producer_that_falls_silent_leaves_a_gap():
    history = job(1, 0, [1], 1, sender="coordinator-1") + job(2, 60, [61], 61, sender="coordinator-1")
    assert broken(history, end=150, expect={"max_gap": 90}) == []
    assert broken(history, end=161, expect={"max_gap": 90}) == [
        ("gap", "nothing-sent", "No job had a result for 100s; max_gap is 90s")
    ]


def dry(rig):
    rig.cluster.begin_drought(None, 100)
    rig.interrupt(rig.spot)


def interrupt(rig):
    rig.interrupt(rig.spot)


def deploy(rig):
    rig.cluster.deploy("worker", Deploy())


@pytest.mark.parametrize(
    ("service", "fault", "figures", "key", "cause"),
    [
        ({"desired_count": 10, "capacity_providers": MIXED}, dry, (3, 10, 0), "min_running", "no-fallback"),
        ({}, dry, (0, 1, 240), "max_downtime", "no-fallback"),
        ({}, interrupt, (0, 1, 30), "max_downtime", "launch-time"),
        ({"minimum_healthy_percent": 0}, deploy, (0, 1, 30), "min_running", "rollout"),
        ({}, deploy, (1, 2, 0), "max_running", "tasks-overlapped"),
        ({}, lambda rig: rig.cluster.scale("worker", 0), (0, 1, 0), "min_running", "desired-count"),
    ],
)
def test_a_limit_holds_at_the_figure_and_breaks_just_past_it(service, fault, figures, key, cause):
    rig = Rig(service)
    rig.advance(100)
    fault(rig)
    rig.advance(900)
    limits = dict(zip(("min_running", "max_running", "max_downtime"), figures, strict=True))
    assert tuple(service_figures(record(rig.history, rig.testbed, 1000))["worker"].values()) == figures
    assert broken(rig.history, expect=limits) == []
    limits[key] += 1 if key == "min_running" else -1
    assert [found[:2] for found in broken(rig.history, expect=limits)] == [("downtime", cause)]


@pytest.mark.parametrize(("maximum", "is_dry", "doubts"), [(150, False, 1), (200, False, 0), (200, True, 0)])
def test_a_deployment_with_no_room_proves_nothing(maximum, is_dry, doubts):
    rig = Rig({"maximum_percent": maximum})
    rig.cluster.begin_drought(None, None if is_dry else 0)
    deploy(rig)
    rig.advance(1000)
    assert len(list(stalled_deployments(record(rig.history, rig.testbed, 1000)))) == doubts


def counts(service, *points):
    return [ServiceCounted(t, service, running, desired) for t, running, desired in points]


def test_figures_skip_the_start_but_not_a_fault_that_came_during_it():
    history = counts("worker", (0, 0, 2), (1, 1, 2), (2, 0, 2), (3, 1, 2), (4, 0, 2))
    assert service_figures(record(history, make_testbed(), 10)) == {
        "worker": {"min_running": 0, "max_running": 1, "downtime_seconds": 6}
    }


@pytest.mark.parametrize(
    ("expect", "count"),
    [
        ({"min_running": 1}, 0),
        ({"min_running": {"app": 1}}, 1),
        ({"max_downtime": 5}, 1),
        ({"max_downtime": {"worker": 5}}, 0),
    ],
)
def test_a_bare_count_is_about_the_main_service_and_a_bare_downtime_about_each(expect, count):
    history = counts("worker", (0, 1, 1)) + counts("app", (0, 1, 1), (10, 0, 1), (20, 1, 1))
    assert len(broken(history, services={"app": {"command": "serve"}}, expect=expect)) == count


@pytest.mark.parametrize(
    ("expected", "state", "cause"),
    [
        ("fires", "ALARM", None),
        ("fires", "INSUFFICIENT_DATA", "alarm-silent"),
        ("quiet", "ALARM", "alarm-fired"),
        ("quiet", "INSUFFICIENT_DATA", None),
    ],
)
def test_an_alarm_fires_or_stays_quiet(expected, state, cause):
    history = [
        AlarmChanged(5, "other", "ALARM", ""),
        AlarmChanged(6, "few", state, ""),
        AlarmChanged(7, "few", "OK", ""),
    ]
    found = broken(history, alarms={"few": ALARM, "other": ALARM}, expect={"alarms": {"few": expected}})
    assert [it[:2] for it in found] == ([("alarm", cause)] if cause else [])


@pytest.mark.parametrize(
    ("expect", "message"),
    [
        (
            {"min_running": {"wroker": 1}},
            "min_running.wroker names 'wroker', which is not a service here. Use `worker`",
        ),
        ({"min_running": "two"}, "min_running is 'two', but must be a whole number"),
        ({"max_running": {"worker": -1}}, "max_running.worker is -1"),
        ({"max_downtime": {"worker": "soon"}}, "max_downtime.worker is 'soon', which is not a duration"),
        ({"alarms": {"few": "quiet"}}, "alarms.few names 'few', which is not an alarm here"),
    ],
)
def test_a_bad_expectation_is_refused(expect, message):
    with pytest.raises(SpecError, match=rf"testbed.yaml:\d+: expect.{message}"):
        make_testbed(expect=expect)
