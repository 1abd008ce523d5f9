"""Target tracking, scheduled actions, and all that stops scaling."""

import pytest

from spotdrill.checks.review import review
from spotdrill.errors import SpecError
from spotdrill.history.ecs_events import AlarmChanged, RangeChanged, Scaled, ScalingBlocked
from spotdrill.spec.faults import Deploy
from tests.ecs.rig import Rig, make_testbed
from tests.ecs.test_scaling import ALARMS, DEPTH, IN, OUT, desired_after

RUNNING = {"service": "worker", "name": "RunningTaskCount"}
PER_TASK = {"expression": "depth / tasks", "metrics": {"depth": DEPTH, "tasks": RUNNING}, "target": 10}
HELD = {"metric": {"queue": "jobs", "name": "ApproximateNumberOfMessagesNotVisible"}, "target": 10}
EIGHT = "cron(10 8 * * ? *)"  # the rig starts at 08:00 UTC on 15 January 2027


def fleet(count=4, top=None, **scaling):
    service = {"desired_count": count, "scaling": {"min_capacity": 0, "max_capacity": 20} | scaling}
    return Rig(service, **{"alarms": ALARMS} | (top or {}))


def test_tracking_scales_out_in_proportion_after_three_minutes_above():
    assert desired_after(fleet(tracking=[PER_TASK]), [41, 41, 40, 61, 61, 61]) == [4, 4, 4, 4, 4, 7]


def test_tracking_scales_in_after_fifteen_minutes_below_nine_tenths():
    assert desired_after(fleet(tracking=[PER_TASK]), [36] * 20 + [11] * 15) == [4] * 34 + [2]


def test_the_assumed_minutes_can_be_changed():
    rig = fleet(tracking=[PER_TASK], top={"assume": {"tracking_out_after": 1}})
    assert desired_after(rig, [80]) == [8]


def test_in_a_cooldown_tracking_counts_what_it_has_added():
    rig = fleet(tracking=[{"metric": DEPTH, "target": 10}])
    assert desired_after(rig, [20, 20, 20, 20, 30, 20, 20, 20, 20, 20]) == [4, 4, 8, 8, 12, 12, 12, 12, 12, 20]


def test_tracking_reaches_zero_and_comes_back_with_one_task():
    rig = fleet(tracking=[{"metric": DEPTH, "target": 10}])
    assert desired_after(rig, [0] * 15 + [500] * 3)[-4:] == [0, 0, 0, 1]


def test_a_backlog_per_task_cannot_wake_a_service():
    assert desired_after(fleet(0, tracking=[PER_TASK]), [500] * 10) == [0] * 10


@pytest.mark.parametrize(("held", "other", "count"), [(10, {}, 4), (7, {}, 3), (10, {"disable_scale_in": True}, 1)])
def test_all_policies_must_agree_to_scale_in_and_the_largest_wins(held, other, count):
    rig = fleet(tracking=[PER_TASK, HELD | other])
    rig.queue.in_flight = held
    assert desired_after(rig, [5] * 15)[-1] == count


def test_of_the_policies_that_act_together_the_largest_wins():
    wake = {"alarm": "high", "adjustment_type": "ExactCapacity", "steps": [{"lower": 0, "adjustment": 1}]}
    rig = fleet(policies=[wake], tracking=[PER_TASK], top={"assume": {"tracking_out_after": 1}})
    assert desired_after(rig, [80, 900, 900]) == [8, 20, 20]
    assert [event.after for event in rig.events(Scaled)] == [8, 20]


def test_tracking_does_not_scale_in_during_a_deployment():
    rig = fleet(tracking=[PER_TASK], top={"assume": {"tracking_in_after": 1}})
    rig.cluster.deploy("worker", Deploy())
    assert desired_after(rig, [0, 0]) == [4, 0]


def test_a_count_raised_by_hand_after_an_idle_spell_is_cut_within_a_minute():
    rig = fleet(2, min_capacity=2, tracking=[PER_TASK])
    desired_after(rig, [0] * 20)
    rig.cluster.scale("worker", 20)
    assert desired_after(rig, [0]) == [2]


def test_cpu_follows_the_share_of_tasks_that_hold_a_message():
    policy = {"metric": {"service": "worker", "name": "CPUUtilization"}, "target": 25}
    scaling = {"min_capacity": 1, "max_capacity": 20, "tracking": [policy]}
    rig = Rig({"desired_count": 4, "scaling": scaling, "utilization": {"cpu": {"busy": 90, "idle": 10}}})
    rig.queue.in_flight = 2
    rig.advance(180)
    assert [(event.value, event.after) for event in rig.events(Scaled)] == [(50, 8)]


def test_messages_sent_are_counted_by_the_minute():
    sent = {"queue": "jobs", "name": "NumberOfMessagesSent", "statistic": "Sum"}
    rig = Rig(alarms={"busy": {"metric": sent, "comparison": ">", "threshold": 5}})
    for rig.queue.sent in (5, 10, 16, 16):
        rig.advance(60)
    assert [(event.t, event.state) for event in rig.events(AlarmChanged)] == [(151, "ALARM"), (211, "OK")]


def test_a_policy_acts_in_the_state_that_it_is_hung_on():
    assert desired_after(fleet(policies=[OUT, IN | {"alarm": "high", "state": "OK"}]), [20, 20, 0]) == [6, 6, 4]


def test_a_step_goes_by_the_aggregate_of_its_datapoints():
    top = {"alarms": {"high": ALARMS["high"] | {"evaluation_periods": 2}}}
    assert desired_after(fleet(policies=[OUT | {"aggregation": "Maximum"}], top=top), [60, 20]) == [4, 9]


@pytest.mark.parametrize(
    ("alarm", "suspended", "counts", "obstacle"),
    [
        ({"actions_enabled": False}, [], [4, 2], "actions-disabled"),
        ({}, ["scale-out"], [4, 2], "scaling-suspended"),
        ({}, ["scale-in"], [6, 6], "scaling-suspended"),
    ],
)
def test_a_disabled_alarm_and_a_suspended_target_do_not_scale(alarm, suspended, counts, obstacle):
    rig = fleet(policies=[OUT, IN], suspended=suspended, top={"alarms": ALARMS | {"high": ALARMS["high"] | alarm}})
    assert desired_after(rig, [20, 0]) == counts
    assert rig.events(AlarmChanged, alarm="high", state="ALARM")
    assert [event.obstacle for event in rig.events(ScalingBlocked)] == [obstacle]


@pytest.mark.parametrize(("needs_data", "count"), [(True, 0), (False, 1)])
def test_a_step_policy_cannot_act_with_no_datapoint(needs_data, count):
    alarms = {"gone": {"metric": RUNNING, "comparison": "<", "threshold": 1, "treat_missing_data": "breaching"}}
    policy = {"alarm": "gone", "adjustment_type": "ExactCapacity", "steps": [{"upper": 0, "adjustment": 1}]}
    rig = fleet(0, policies=[policy], top={"alarms": alarms, "assume": {"step_needs_data": needs_data}})
    assert desired_after(rig, [0] * 5)[-1] == count


def test_without_container_insights_no_task_count_is_published():
    alarms = {"some": {"metric": RUNNING, "comparison": ">", "threshold": 0}}
    rig = Rig(alarms=alarms, cluster={"container_insights": False})
    rig.advance(600)
    assert [event.state for event in rig.events(AlarmChanged)] == ["INSUFFICIENT_DATA"]


def test_fill_makes_up_no_breach_before_the_start():
    watched = {"expression": "FILL(tasks, 0)", "metrics": {"tasks": RUNNING}}
    rig = Rig(
        {"desired_count": 0}, alarms={"gone": watched | {"comparison": "<", "threshold": 1, "evaluation_periods": 3}}
    )
    rig.advance(600)
    assert [(event.t, event.state) for event in rig.events(AlarmChanged)] == [(151, "ALARM")]


def test_scheduled_actions_move_the_range_and_the_count_with_it():
    evening = {"schedule": "cron(20 17 * * ? *)", "timezone": "Asia/Tokyo", "min_capacity": 0, "max_capacity": 1}
    rig = fleet(scheduled=[{"schedule": EIGHT, "min_capacity": 6}, evening])
    assert desired_after(rig, [0] * 20) == [4] * 9 + [6] * 10 + [1]
    assert [(event.t, event.min_capacity, event.max_capacity) for event in rig.events(RangeChanged)] == [
        (600, 6, 20),
        (1200, 0, 1),
    ]


@pytest.mark.parametrize(
    ("action", "suspended"),
    [({"start": "2027-01-16T00:00:00"}, []), ({"end": "2027-01-15T08:05:00Z"}, []), ({}, ["scheduled"])],
)
def test_a_scheduled_action_keeps_to_its_dates_and_its_suspension(action, suspended):
    rig = fleet(scheduled=[{"schedule": EIGHT, "min_capacity": 6} | action], suspended=suspended)
    assert desired_after(rig, [0] * 20)[-1] == 4


@pytest.mark.parametrize(
    ("scaling", "message"),
    [
        ({"tracking": [{"target": 5}]}, r"tracking\[0\] must watch one thing"),
        ({"tracking": [{"target": 5, "metric": DEPTH | {"queue": "job"}}]}, r"tracking\[0\].metric.*Use `jobs`"),
        ({"scheduled": [{"schedule": EIGHT}]}, "changes nothing"),
    ],
)
def test_a_bad_policy_is_refused(scaling, message):
    with pytest.raises(SpecError, match=message):
        make_testbed({"scaling": {"min_capacity": 0, "max_capacity": 1} | scaling})


def test_doctor_names_all_that_would_stop_the_scaling():
    alarm = {"metric": RUNNING, "comparison": "<", "threshold": 1, "treat_missing_data": "breaching"}
    scaling = {"min_capacity": 0, "max_capacity": 9, "policies": [OUT], "suspended": ["scheduled"]}
    standby = {"command": "work", "capacity_providers": ["FARGATE"], "desired_count": 0, "scaling": scaling}
    top = {"alarms": {"high": alarm | {"actions_enabled": False}}, "cluster": {"container_insights": False}}
    codes = {point.code for point in review(make_testbed(services={"standby": standby}, **top))}
    assert codes - {"default-stop-timeout"} == {
        "actions-disabled",
        "scaling-suspended",
        "no-datapoints",
        "insights-off",
    }
