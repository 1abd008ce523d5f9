import math
from collections import Counter

import pytest

from spotdrill.errors import SpecError
from spotdrill.history.ecs_events import DroughtEnded, ServiceActed, TaskChanged
from tests.ecs.rig import MIXED, NEVER_STARTS, Rig, make_testbed

TEN = {"desired_count": 10, "capacity_providers": MIXED}


def strategy(on_demand, spot, base=0):
    return [{"name": "FARGATE", "weight": on_demand, "base": base}, {"name": "FARGATE_SPOT", "weight": spot}]


@pytest.mark.parametrize(
    ("count", "providers", "assume", "split"),
    [
        (10, MIXED, {}, (3, 7)),
        (4, MIXED, {}, (2, 2)),
        (4, strategy(3, 1), {}, (3, 1)),
        (2, strategy(1, 1, base=5), {}, (2, 0)),
        (5, strategy(0, 1, base=2), {}, (2, 3)),
        (5, strategy(0, 1, base=2), {"base_needs_weight": True}, (0, 5)),
        (1, strategy(1, 1), {}, (0, 1)),
        (10, MIXED, {"weight_rounding": "on-demand"}, (4, 6)),
        (4, MIXED, {"weight_rounding": "spot"}, (1, 3)),
    ],
)
def test_base_comes_first_and_the_rest_goes_by_weight(count, providers, assume, split):
    assert Rig({"desired_count": count, "capacity_providers": providers}, assume=assume).split == split


def test_spot_stays_unlaunched_until_the_drought_ends():
    rig = Rig(TEN)
    rig.cluster.begin_drought(None, 1800)
    rig.interrupt(rig.spot)
    for _ in range(179):
        rig.advance(10)
        assert (rig.split, len(rig.cluster.tasks), rig.cluster.steady) == ((3, 0), 3, False)
    rig.advance(10 + 480 + 30)
    assert (rig.split, rig.cluster.steady, rig.cluster.drought_ends_at) == ((3, 7), True, None)


def test_spot_only_falls_to_none():
    rig = Rig({"desired_count": 4})
    rig.cluster.begin_drought(None, None)
    rig.interrupt(rig.spot)
    rig.advance(86_400)
    assert (rig.cluster.tasks, rig.cluster.drought_ends_at) == ([], math.inf)


def test_placement_is_retried_with_growing_pauses():
    rig = Rig()
    rig.cluster.begin_drought(None, None)
    rig.interrupt(rig.spot)
    rig.advance(1500)
    failures = rig.events(ServiceActed, name="SERVICE_TASK_PLACEMENT_FAILURE")
    assert [event.t - 15 for event in failures] == [0, 30, 90, 210, 450, 930, 1410]


def test_a_forced_deployment_escapes_the_back_off():
    rig = Rig()
    rig.cluster.begin_drought(None, 500)
    rig.interrupt(rig.spot)
    rig.advance(501)
    rig.call("UpdateService", service="worker", forceNewDeployment=True)
    rig.advance(30)
    assert rig.split == (0, 1)


def test_each_provider_spreads_over_the_zones():
    rig = Rig({"desired_count": 12, "capacity_providers": strategy(1, 3)})
    places = Counter((task.provider, task.zone[-1]) for task in rig.running)
    assert places == {(name, zone): size for name, size in (("FARGATE", 1), ("FARGATE_SPOT", 3)) for zone in "abc"}


def test_a_dry_zone_sends_spot_to_the_others_and_still_takes_on_demand():
    rig = Rig({"desired_count": 9, "capacity_providers": strategy(1, 2)})
    rig.cluster.begin_drought(["a"], None)
    rig.interrupt([task for task in rig.running if task.zone == "us-east-1a"])
    rig.advance(30)
    assert Counter(task.zone[-1] for task in rig.spot) == {"b": 3, "c": 3}
    assert [task.provider for task in rig.running if task.zone == "us-east-1a"] == ["FARGATE"]


def test_a_short_drought_does_not_end_a_longer_one():
    rig = Rig()
    rig.cluster.begin_drought(["us-east-1a"], 600)
    rig.cluster.begin_drought(None, 60)
    rig.advance(100)
    assert rig.cluster.drought_ends_at == 600
    assert [event.zones for event in rig.events(DroughtEnded)] == [("us-east-1b", "us-east-1c")]


def test_an_unknown_zone_is_refused():
    with pytest.raises(SpecError, match="Use one of: us-east-1a, us-east-1c"):
        Rig(cluster={"zones": ["a", "us-east-1c"]}).cluster.zone_named("b")


def test_the_replacement_is_launched_on_notice():
    rig = Rig(drain=100)
    rig.interrupt(rig.spot)
    rig.advance(30)
    assert [(task.name, task.desired_status) for task in rig.running] == [
        ("worker-1", "STOPPED"),
        ("worker-2", "RUNNING"),
    ]


def test_a_singleton_is_replaced_only_once_it_has_gone():
    rig = Rig({"minimum_healthy_percent": 0, "maximum_percent": 100}, drain=100)
    rig.interrupt(rig.spot)
    rig.advance(200)
    assert rig.events(TaskChanged, task="worker-2")[0].t == 100


def test_a_task_passes_through_every_state():
    rig = Rig(drain=5)
    rig.interrupt(rig.spot)
    rig.advance(60)
    rig.interrupt(rig.spot)
    rig.advance(4000)
    assert [(it.t, it.last_status, it.desired_status) for it in rig.events(TaskChanged, task="worker-2")] == [
        (0, "PROVISIONING", "RUNNING"),
        (15, "PENDING", "RUNNING"),
        (30, "ACTIVATING", "RUNNING"),
        (30, "RUNNING", "RUNNING"),
        (60, "RUNNING", "STOPPED"),
        (60, "DEACTIVATING", "STOPPED"),
        (60, "STOPPING", "STOPPED"),
        (65, "DEPROVISIONING", "STOPPED"),
        (90, "STOPPED", "STOPPED"),
        (3690, "DELETED", "STOPPED"),
    ]


@pytest.mark.parametrize(
    ("service", "act", "code", "reason"),
    [
        ({}, lambda rig, task: rig.interrupt([task]), "SpotInterruption", "Your Spot Task was interrupted."),
        ({"capacity_providers": ["FARGATE"]}, lambda rig, task: rig.interrupt([task]), "TerminationNotice", "ECS is"),
        ({}, lambda rig, task: rig.cluster.task_exited(task, 0), "EssentialContainerExited", "Essential container"),
        ({}, lambda rig, task: rig.cluster.scale("worker", 0), "ServiceSchedulerInitiated", "Scaling activity"),
        ({}, lambda rig, task: rig.call("StopTask", task=task.arn), "UserInitiated", "Task stopped by user"),
        ({"command": list(NEVER_STARTS)}, lambda rig, task: None, "TaskFailedToStart", "CannotStartContainerError"),
    ],
)
def test_a_stop_has_its_code_and_reason(service, act, code, reason):
    rig = Rig(service)
    act(rig, next(iter(rig.cluster.known_tasks.values())))
    rig.advance(25)
    (stopped,) = rig.events(TaskChanged, task="worker-1", last_status="STOPPED")
    assert (stopped.stop_code, stopped.reason[: len(reason)]) == (code, reason)


def test_a_task_reclaimed_before_its_launch_never_runs():
    rig = Rig()
    rig.cluster.scale("worker", 2)
    rig.interrupt(rig.spot[1:])
    rig.advance(60)
    assert [task.name for task in rig.running] == ["worker-1", "worker-3"]


def test_tasks_that_never_start_are_throttled_up_to_27_minutes():
    rig = Rig({"command": list(NEVER_STARTS), "launch_time": 0})
    rig.advance(6000)
    launches = [event.t for event in rig.events(TaskChanged, last_status="PROVISIONING")]
    assert launches == [0, 30, 90, 210, 450, 930, 1890, 3510, 5130]
    assert rig.events(ServiceActed, name="SERVICE_TASK_START_IMPAIRED")[0].t == 90


def test_launches_slow_to_twenty_a_second_after_a_hundred():
    rig = Rig({"desired_count": 0})
    rig.cluster.scale("worker", 200)
    rig.advance(30.01)
    assert len(rig.running) == 100
    rig.advance(2.5)
    assert len(rig.running) == 150


def test_launch_jitter_follows_the_seed():
    def starts(seed):
        rig = Rig({"desired_count": 0, "launch_jitter": 30}, seed=seed)
        rig.cluster.scale("worker", 5)
        rig.advance(60)
        return [event.t for event in rig.events(TaskChanged, last_status="RUNNING")]

    assert starts(1) == starts(1) != starts(2)
    assert len({t for t in starts(1) if 30 <= t <= 60}) == 5


@pytest.mark.parametrize(("order", "left"), [("newest", "worker-1"), ("oldest", "worker-3")])
def test_scale_in_stops_by_age(order, left):
    rig = Rig({"desired_count": 3}, assume={"scale_in_stops": order})
    rig.cluster.scale("worker", 1)
    assert [task.name for task in rig.running] == [left]


@pytest.mark.parametrize("first", ["FARGATE", "FARGATE_SPOT"])
def test_the_launch_order_is_a_setting(first):
    assert Rig(TEN, assume={"launch_first": first}).running[0].provider == first


@pytest.mark.parametrize(
    ("service", "message"),
    [
        ({"capacity_providers": [MIXED[0], {"name": "FARGATE_SPOT", "base": 2}]}, r"\[1\].base is a second base"),
        ({"capacity_providers": strategy(0, 0)}, "has no weight above 0"),
        ({"capacity_providers": ["FARGATE", "FARGATE"]}, "names FARGATE a second time"),
        ({"capacity_providers": []}, "is empty"),
        ({"stop_timeout": 121}, "Fargate allows 2s to 120s"),
        ({"maximum_percent": 100}, "no task could be replaced"),
    ],
)
def test_what_ecs_refuses_is_refused(service, message):
    with pytest.raises(SpecError, match=rf"testbed.yaml:\d+: .*{message}"):
        make_testbed(service)
