"""Health checks, restart policies, zone rebalancing, and old revisions in a rollout."""

from collections import Counter

import pytest

from spotdrill.ecs.health import ContainerHealth
from spotdrill.history.ecs_events import Restarted, ServiceActed, ServiceCounted
from spotdrill.spec.faults import Deploy
from spotdrill.spec.health import HealthTiming
from tests.ecs.rig import CRASHES, Rig

CHECKED = {"health_check": "check"}


@pytest.mark.parametrize(
    ("results", "start_period", "status"),
    [
        ("--", 0, "UNKNOWN"),
        ("---", 0, "UNHEALTHY"),
        ("--+--", 0, "HEALTHY"),
        ("---", 60, "UNKNOWN"),
        ("+---", 300, "UNHEALTHY"),
    ],
)
def test_failures_count_in_a_row_and_not_in_the_start_period(results, start_period, status):
    health = ContainerHealth(HealthTiming(start_period=start_period))
    for number, result in enumerate(results, 1):
        health.record(result == "+", 30 * number)
    assert health.status == status


def test_an_unhealthy_task_stops_once_its_replacement_is_healthy():
    rig = Rig(CHECKED)
    [ill] = rig.running
    rig.cluster.task_checked(ill, False)
    rig.advance(600)
    _, replacement = rig.running
    rig.cluster.task_checked(replacement, True)
    assert (rig.running, ill.stopped_reason) == ([replacement], "Task failed container health checks")
    assert rig.call("DescribeTasks", tasks=[replacement.id])["tasks"][0]["healthStatus"] == "HEALTHY"


def test_with_no_room_unhealthy_tasks_stop_one_at_a_time():
    rig = Rig(CHECKED | {"desired_count": 3, "minimum_healthy_percent": 0, "maximum_percent": 100}, drain=10)
    for task in rig.running:
        rig.cluster.task_checked(task, False)
    assert Counter(task.desired_status for task in rig.service.tasks) == {"RUNNING": 2, "STOPPED": 1}
    rig.advance(150)
    assert [task.name for task in rig.running] == ["worker-4", "worker-5", "worker-6"]


def test_failures_are_disregarded_in_the_grace_period():
    rig = Rig(CHECKED | {"health_check_grace_period": 100})
    for seconds, tasks in ((99, 1), (1, 2)):
        rig.advance(seconds)
        rig.cluster.task_checked(rig.running[0], False)
        assert len(rig.service.tasks) == tasks


def test_a_release_that_is_never_healthy_trips_the_breaker():
    rig = Rig(CHECKED | {"circuit_breaker": {"rollback": True}})
    [old] = rig.running
    rig.cluster.deploy("worker", Deploy(env={"A": "1"}))
    for _ in range(3):
        rig.advance(120)
        rig.cluster.task_checked(rig.running[-1], False)
    rig.advance(120)
    assert (rig.running, rig.service.primary.revision) == ([old], 1)


@pytest.mark.parametrize(("ran_for", "code", "restarts"), [(60, 0, True), (59, 1, False), (60, 3, False)])
def test_a_restart_policy_keeps_the_task(ran_for, code, restarts):
    rig = Rig({"restart_policy": {"attempt_period": 60, "ignored_exit_codes": [3]}})
    [task] = rig.running
    rig.advance(ran_for)
    announced = len(rig.envelopes)
    rig.cluster.task_exited(task, code)
    assert (task.running, len(rig.envelopes) == announced, bool(rig.events(Restarted))) == (restarts,) * 3


def test_a_container_is_not_restarted_twice_in_a_period_or_while_it_stops():
    rig = Rig({"desired_count": 2, "restart_policy": True})
    crashing, reclaimed = rig.running
    rig.advance(300)
    rig.cluster.task_exited(crashing, 1)
    rig.advance(299)
    rig.cluster.task_exited(crashing, 1)
    rig.interrupt([reclaimed])
    assert (rig.running, len(rig.events(Restarted))) == ([], 1)


def after_a_dry_zone(**service):
    rig = Rig({"desired_count": 6} | service)
    rig.cluster.begin_drought(["a"], 1800)
    rig.interrupt([task for task in rig.running if task.zone.endswith("a")])
    rig.advance(3600)
    return rig, sorted(Counter(task.zone for task in rig.running).values())


def test_zones_stay_uneven_without_rebalancing():
    rig, counts = after_a_dry_zone()
    assert (counts, rig.events(ServiceActed, name="SERVICE_TASK_PLACEMENT_FAILURE")) == ([3, 3], [])


def test_rebalancing_fails_in_a_dry_zone_and_then_starts_tasks_before_it_stops_any():
    rig, counts = after_a_dry_zone(zone_rebalancing=True)
    names = [event.name.removeprefix("SERVICE_") for event in rig.events(ServiceActed) if "STEADY" not in event.name]
    assert counts == [2, 2, 2]
    assert list(dict.fromkeys(names)) == ["REBALANCING_STARTED", "TASK_PLACEMENT_FAILURE", "REBALANCING_COMPLETED"]
    assert {event.running for event in rig.events(ServiceCounted) if event.t > 60} == {6, 7, 8}


def test_in_a_rollout_an_old_task_is_replaced_from_its_own_revision():
    rig = Rig({"desired_count": 2})
    rig.cluster.deploy("worker", Deploy(command=CRASHES))
    rig.advance(100)
    rig.interrupt(rig.running[:1])
    rig.advance(600)
    kept, replacement = (task for task in rig.running if task.deployment.revision == 1)
    assert (kept.name, replacement.number > 2) == ("worker-2", True)
