import pytest

from spotdrill.errors import SpecError
from spotdrill.history.ecs_events import Scaled
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import MIXED, Rig, make_testbed

DEPTH = {"queue": "jobs", "name": "ApproximateNumberOfMessagesVisible"}
ALARMS = {
    "high": {"metric": DEPTH, "comparison": ">=", "threshold": 20},
    "low": {"metric": DEPTH, "comparison": "<=", "threshold": 5},
}
OUT = {"alarm": "high", "steps": [{"lower": 0, "upper": 30, "adjustment": 2}, {"lower": 30, "adjustment": 5}]}
IN = {"alarm": "low", "steps": [{"upper": 0, "adjustment": -2}]}


def scaling(*policies):
    return {"scaling": {"min_capacity": 2, "max_capacity": 20, "policies": list(policies or (OUT, IN))}}


def fleet(*policies, **service):
    return Rig({"desired_count": 10, **scaling(*policies), **service}, alarms=ALARMS)


def desired_after(rig, depths):
    """One depth for each minute."""
    counts = []
    for rig.queue.visible in depths:
        rig.advance(60)
        counts.append(rig.service.desired)
    return counts


@pytest.mark.parametrize(("depth", "count"), [(0, 8), (5, 8), (6, 10), (19, 10), (20, 12), (49, 12), (50, 15)])
def test_steps_are_offsets_from_the_threshold(depth, count):
    assert desired_after(fleet(), [depth]) == [count]


def test_a_policy_repeats_after_each_cooldown_and_stops_at_the_limits():
    rig = fleet(OUT | {"cooldown": "2m"}, IN | {"cooldown": 0})
    assert desired_after(rig, [99] * 5) == [15, 15, 20, 20, 20]
    assert desired_after(rig, [0] * 10) == [18, 16, 14, 12, 10, 8, 6, 4, 2, 2]
    assert rig.events(Scaled)[0] == Scaled(31, "worker", "high", 99, 10, 15)


def test_in_a_cooldown_only_a_larger_step_acts_less_what_was_added():
    assert desired_after(fleet(), [20, 20, 50, 50, 20]) == [12, 12, 15, 15, 15]


def test_a_scale_out_cancels_the_scale_in_cooldown():
    assert desired_after(fleet(), [0, 0, 20, 10, 0]) == [8, 8, 10, 10, 8]


def test_scale_in_waits_for_a_deployment_and_scale_out_does_not():
    rig = fleet(launch_time=100)
    rig.cluster.deploy("worker", Deploy())
    assert desired_after(rig, [0, 20, 0, 0, 0]) == [10, 12, 12, 12, 10]


def test_a_drought_cannot_run_the_desired_count_away():
    rig = fleet(OUT | {"cooldown": 0}, capacity_providers=MIXED)
    rig.cluster.begin_drought(None, None)
    rig.interrupt(rig.spot)
    assert desired_after(rig, [99] * 3) == [10, 10, 10]


@pytest.mark.parametrize(
    ("kind", "adjustment", "more", "count"),
    [
        ("PercentChangeInCapacity", 29, {}, 12),
        ("PercentChangeInCapacity", -29, {}, 8),
        ("PercentChangeInCapacity", 1, {}, 11),
        ("PercentChangeInCapacity", 1, {"min_adjustment_magnitude": 3}, 13),
        ("PercentChangeInCapacity", 0, {}, 10),
        ("ExactCapacity", 17, {}, 17),
        ("ExactCapacity", 3, {}, 3),
    ],
)
def test_adjustment_types(kind, adjustment, more, count):
    policy = {"alarm": "high", "adjustment_type": kind, "steps": [{"lower": 0, "adjustment": adjustment}], **more}
    assert desired_after(fleet(policy), [20]) == [count]


def test_a_service_starts_within_its_scaling_range():
    assert len(fleet(desired_count=1).running) == 2


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ([(0, 10), (20, None)], "leaves a gap"),
        ([(0, 30), (20, None)], "overlaps"),
        ([(None, None)], "has no bound"),
        ([(5, 5)], "is not above"),
        ([(0, 10)], "open above"),
        ([(-10, 0)], "open below"),
    ],
)
def test_steps_that_aws_refuses_are_refused(bounds, message):
    steps = [{"lower": lower, "upper": upper, "adjustment": 1} for lower, upper in bounds]
    with pytest.raises(SpecError, match=message):
        make_testbed(scaling(OUT | {"steps": steps}), alarms=ALARMS)


def test_a_policy_needs_its_alarm():
    with pytest.raises(SpecError, match=r"policies\[0\].alarm names 'hihg'.*Use `high`"):
        make_testbed(scaling(OUT | {"alarm": "hihg"}), alarms=ALARMS)
