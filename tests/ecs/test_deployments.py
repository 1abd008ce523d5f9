import pytest

from spotdrill.history.ecs_events import DeploymentChanged, ServiceCounted, TaskChanged
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import CRASHES, MIXED, NEVER_STARTS, Rig


def deploy(rig, seconds=3600, **release):
    rig.history.clear()
    rig.cluster.deploy("worker", Deploy(**release))
    rig.advance(seconds)


def states(rig):
    return [event.state for event in rig.events(DeploymentChanged)]


@pytest.mark.parametrize(
    ("count", "low", "high", "assume", "fewest", "most"),
    [
        (4, 100, 200, {}, 4, 8),
        (4, 50, 200, {}, 2, 6),
        (4, 50, 200, {"deployment_stops_early": False}, 4, 8),
        (4, 50, 100, {"deployment_stops_early": False}, 2, 4),
        (3, 50, 100, {}, 2, 3),
        (3, 100, 150, {}, 3, 4),
        (1, 0, 100, {}, 0, 1),
    ],
)
def test_a_rollout_stays_within_its_percentages(count, low, high, assume, fewest, most):
    rig = Rig({"desired_count": count, "minimum_healthy_percent": low, "maximum_percent": high}, 10, assume=assume)
    old = set(rig.running)
    deploy(rig)
    counts = [event.running for event in rig.events(ServiceCounted)]
    assert (min(counts), max(counts), counts[-1]) == (fewest, most, count)
    assert states(rig) == ["IN_PROGRESS", "COMPLETED"]
    assert old.isdisjoint(rig.running)


def test_a_new_task_counts_as_healthy_after_40_seconds():
    rig = Rig()
    deploy(rig)
    assert rig.events(TaskChanged, task="worker-1", desired_status="STOPPED")[0].t == 30 + 40


def test_a_rollout_with_no_room_says_so_once():
    rig = Rig({"minimum_healthy_percent": 50, "maximum_percent": 150})
    deploy(rig)
    rig.service.reconcile()
    assert (states(rig), rig.cluster.steady) == (["IN_PROGRESS"], False)
    assert sum("unable to stop or start tasks" in message for _, message in rig.service.messages) == 1


def test_a_release_runs_beside_the_one_before():
    rig = Rig({"env": {"A": "1", "B": "1"}})
    deploy(rig, 31, command="work --new", env={"B": "2"})
    assert [(task.deployment.revision, task.spec.command, task.spec.env) for task in rig.running] == [
        (1, ("work",), {"A": "1", "B": "1"}),
        (2, ("work", "--new"), {"A": "1", "B": "2"}),
    ]


def test_a_new_image_replaces_a_build():
    rig = Rig({"build": "."})
    deploy(rig, image="worker:2")
    assert [(task.spec.image, task.spec.build) for task in rig.running] == [("worker:2", None)]


@pytest.mark.parametrize("command", [CRASHES, NEVER_STARTS])
def test_the_breaker_rolls_a_bad_release_back(command):
    rig = Rig({"desired_count": 4, "minimum_healthy_percent": 50, "circuit_breaker": {"rollback": True}})
    first = rig.service.primary
    deploy(rig, command=command)
    assert states(rig) == ["IN_PROGRESS", "FAILED", "IN_PROGRESS", "COMPLETED"]
    assert [task.deployment for task in rig.running] == [first] * 4


@pytest.mark.parametrize(("count", "breaker", "failures"), [(1, True, 3), (9, True, 5), (1, {"threshold": 7}, 7)])
def test_the_breaker_trips_at_its_threshold_and_then_launches_nothing(count, breaker, failures):
    rig = Rig({"desired_count": count, "circuit_breaker": breaker})
    deploy(rig, command=CRASHES)
    (failed,) = rig.events(DeploymentChanged, state="FAILED")
    later = rig.history[rig.history.index(failed) :]
    assert rig.service.primary.failed_tasks == failures
    assert not [event for event in later if isinstance(event, TaskChanged) and event.last_status == "PROVISIONING"]
    assert [task.deployment.revision for task in rig.running] == [1] * count


def test_with_no_breaker_a_bad_release_is_tried_for_ever_and_the_old_one_stays():
    rig = Rig()
    deploy(rig, command=CRASHES)
    assert (states(rig), rig.running[0].name) == (["IN_PROGRESS"], "worker-1")
    assert rig.service.primary.failed_tasks == 3600 // 31


@pytest.mark.parametrize(("trips", "last"), [(False, "IN_PROGRESS"), (True, "FAILED")])
def test_whether_a_drought_trips_the_breaker_is_a_setting(trips, last):
    rig = Rig({"circuit_breaker": True}, assume={"drought_trips_breaker": trips})
    rig.cluster.begin_drought(None, None)
    deploy(rig)
    assert (states(rig)[-1], rig.running[0].name) == (last, "worker-1")


def test_raising_the_base_brings_on_demand_tasks_in_a_drought():
    rig = Rig({"desired_count": 10, "capacity_providers": MIXED, "minimum_healthy_percent": 50})
    rig.cluster.begin_drought(None, None)
    rig.interrupt(rig.spot)
    deploy(rig, capacity_providers=[MIXED[0] | {"base": 5}, MIXED[1]])
    assert rig.split == (6, 0)
    assert rig.events(TaskChanged, stop_code="ServiceSchedulerInitiated")[0].t == 30 + 40


def test_protection_holds_off_scale_in_until_it_expires():
    rig = Rig({"desired_count": 3})
    rig.cluster.protection.update(rig.running[2], 600)
    rig.cluster.scale("worker", 1)
    assert [task.name for task in rig.running] == ["worker-3"]
    rig.cluster.scale("worker", 0)
    rig.advance(599)
    assert len(rig.running) == 1
    rig.advance(1)
    assert rig.running == []


def test_protection_holds_off_a_rollout_until_it_is_lifted():
    rig = Rig()
    (old,) = rig.running
    rig.cluster.protection.update(old, 7200)
    deploy(rig)
    assert (old.desired_status, rig.cluster.steady) == ("RUNNING", False)
    assert rig.cluster.protection.update(rig.running[1], 60) == "DEPLOYMENT_BLOCKED"
    rig.cluster.protection.update(old, 0)
    assert (old.exited, states(rig)[-1]) == (True, "COMPLETED")


def test_protection_does_not_hold_off_a_reclaim():
    rig = Rig(drain=10)
    (task,) = rig.running
    rig.cluster.protection.update(task, 7200)
    assert rig.cluster.can_reclaim(task)
    rig.interrupt([task])
    assert (task.desired_status, rig.cluster.protection.update(task, 60)) == ("STOPPED", "TASK_STOPPING_OR_STOPPED")


def test_that_protection_holds_off_a_reclaim_can_be_assumed():
    rig = Rig({"desired_count": 2}, assume={"protection_stops_reclaim": True})
    rig.cluster.protection.update(rig.running[0], 60)
    assert [rig.cluster.can_reclaim(task) for task in rig.running] == [False, True]
