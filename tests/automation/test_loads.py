"""The model of a queue, its loads, and the fleets that serve them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spotdrill.clock import Clock
from spotdrill.simulate.queue_model import QueueModel
from spotdrill.spec.simulation import Load
from tests.automation.rig import simulate

DEPTH = {"queue": "jobs", "name": "ApproximateNumberOfMessagesVisible"}
HIGH = {"metric": DEPTH, "comparison": ">=", "threshold": 1}
CPU = {"metric": {"service": "app", "name": "CPUUtilization"}, "target": 60, "scale_out_cooldown": 60}


def fleet(load, service=None, **top):
    return {"queues": {"jobs": {}}, "services": {"app": service or {}}, "simulate": {"load": load}} | top


def exactly(count, alarm, bound="lower"):
    return {"alarm": alarm, "adjustment_type": "ExactCapacity", "steps": [{bound: 0, "adjustment": count}]}


changes = st.tuples(st.sampled_from(["rate", "burst", "tasks"]), st.integers(0, 4), st.integers(1, 400))


@settings(max_examples=100)
@given(st.lists(changes, max_size=10))
def test_a_queue_is_the_same_however_often_it_is_read(script):
    def play(step):
        clock, tasks = Clock("virtual"), 0
        queue = QueueModel(Load(job_time=1), 86_400, clock)
        for kind, amount, seconds in script:
            if kind == "tasks":
                queue.add_tasks(amount - tasks)
                tasks = amount
            elif kind == "rate":
                queue.set_rate(amount)
            elif amount:
                queue.add_jobs(100 * amount)
            for start in range(0, seconds, step):
                clock.advance(min(step, seconds - start))
                assert queue.sent >= queue.received
        return queue.visible, queue.oldest_age, queue.longest_wait

    assert play(1000) == pytest.approx(play(7), abs=1e-3)


def test_a_daily_shape_keeps_the_mean_and_follows_its_time_zone(tmp_path):
    """From noon to midnight in Tokyo 1.5 jobs come each second, and one is done."""
    load = {"jobs": 45, "job_time": 1, "daily": [0, 1], "timezone": "Asia/Tokyo"}
    backlog = simulate(tmp_path, fleet(load), start="2025-04-01T00:00:00Z", duration="1d").outcome.backlog
    assert (backlog.largest, backlog.longest_wait_seconds, backlog.left) == (6 * 3600, 6 * 3600, 0)


@pytest.mark.parametrize(("over", "wait"), [(0, 600), ("4m", 360)])
def test_the_last_job_of_a_burst_waits_longest(tmp_path, over, wait):
    load = {"job_time": 1, "bursts": [{"jobs": 600, "over": over, "schedule": "cron(5 * * * ? *)"}]}
    backlog = simulate(tmp_path, fleet(load), duration="3h").outcome.backlog
    assert (backlog.largest, backlog.longest_wait_seconds) == (wait, wait)


def test_random_bursts_follow_the_seed(tmp_path):
    testbed = fleet({"job_time": 1, "bursts": [{"jobs": 600, "every": "30m"}]})
    first, again, other = (simulate(tmp_path, testbed, seed=seed, duration="1d").outcome.backlog for seed in (1, 1, 2))
    assert first == again != other


def test_what_is_left_of_a_burst_expires_though_nobody_looks(tmp_path):
    testbed = fleet({"job_time": 1}, queues={"jobs": {"retention": "1h"}})
    outcome = simulate(tmp_path, testbed, steps=[{"do": {"send": 10_000}}], duration="1d").outcome
    assert (outcome.verdict, outcome.backlog.expired) == ("fail", pytest.approx(6400, abs=60))


def test_a_job_that_wakes_a_service_waits_only_for_the_alarm_and_the_launch(tmp_path):
    alarms = {"work": HIGH, "none": HIGH | {"comparison": "<", "evaluation_periods": 5}}
    scaling = {"min_capacity": 0, "max_capacity": 1, "policies": [exactly(1, "work"), exactly(0, "none", "upper")]}
    testbed = fleet({"jobs": 1, "per": "1h", "job_time": 5}, {"desired_count": 0, "scaling": scaling}, alarms=alarms)
    outcome = simulate(tmp_path, testbed, duration="1d").outcome
    assert 30 < outcome.backlog.longest_wait_seconds <= 96
    assert outcome.services["app"].spot_hours < 3


@pytest.mark.parametrize(
    ("alarm", "scaling", "cluster", "code"),
    [
        ({"actions_enabled": False}, {}, {}, "actions-disabled"),
        ({}, {"suspended": ["scale-out"]}, {}, "scaling-suspended"),
        ({"metric": {"service": "app", "name": "RunningTaskCount"}}, {}, {"container_insights": False}, "insights-off"),
    ],
)
def test_a_late_job_is_blamed_on_what_stopped_the_scaling(tmp_path, alarm, scaling, cluster, code):
    service = {"scaling": {"min_capacity": 1, "max_capacity": 5, "policies": [exactly(5, "work")]} | scaling}
    testbed = fleet({"jobs": 180, "job_time": 1}, service, alarms={"work": HIGH | alarm}, cluster=cluster)
    ran = simulate(tmp_path, testbed, duration="1h", expect={"max_delay": "10m"})
    assert (ran.outcome.verdict, ran.codes) == ("fail", {code})


@pytest.mark.parametrize(
    ("policy", "utilization", "verdict", "counts"),
    [
        (CPU, {"cpu": {"busy": 100}}, "pass", [2, 4, 7, 10, 5]),
        (CPU, {"cpu": {"busy": 20}}, "fail", []),
        (CPU, {}, "inconclusive", []),
        ({"metric": {"namespace": "Ours", "name": "Backlog"}, "target": 5}, {}, "inconclusive", []),
    ],
)
def test_tracking_needs_its_metric(tmp_path, policy, utilization, verdict, counts):
    service = {"scaling": {"min_capacity": 1, "max_capacity": 10, "tracking": [policy]}, "utilization": utilization}
    ran = simulate(tmp_path, fleet({"jobs": 180, "job_time": 1}, service), duration="1h", expect={"max_delay": "10m"})
    assert (ran.outcome.verdict, [event["after"] for event in ran.events("scaled")]) == (verdict, counts)


@pytest.mark.parametrize(
    ("expect", "codes"),
    [({"max_unserved": "2m"}, set()), ({"max_unserved": "1m"}, {"standby"}), ({"max_downtime": "10m"}, {"standby"})],
)
def test_a_standby_bounds_the_time_with_no_consumer(tmp_path, expect, codes):
    gone = {"expression": "FILL(n, 0)", "metrics": {"n": {"service": "app", "name": "RunningTaskCount"}}}
    scaling = {"min_capacity": 0, "max_capacity": 1, "policies": [exactly(1, "gone", "upper")]}
    services = {"app": {}, "standby": {"desired_count": 0, "capacity_providers": ["FARGATE"], "scaling": scaling}}
    alarms = {"gone": gone | {"comparison": "<", "threshold": 1, "evaluation_periods": 2}}
    steps = [{"after": "10s", "do": {"drought": {"for": "1h"}}}, {"do": "interrupt"}]
    testbed = fleet({"jobs": 6, "job_time": 1}, services=services, alarms=alarms)
    ran = simulate(tmp_path, testbed, steps=steps, duration="90m", expect=expect)
    assert (ran.codes, ran.outcome.backlog.unserved_seconds) == (codes, 110)


def test_a_restarted_container_is_billed_once_and_is_never_down(tmp_path):
    testbed = {"services": {"app": {"restart_policy": True, "health_check": "check"}}}
    outcome = simulate(tmp_path, testbed, steps=[{"after": "30m", "do": "kill"}], duration="1h").outcome
    assert (outcome.services["app"].spot_hours, outcome.services["app"].downtime_seconds) == (1, 0)
