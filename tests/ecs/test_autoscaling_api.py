import botocore.session
import pytest
from botocore.validate import validate_parameters

from spotdrill.automation.autoscaling_api import AutoScalingApi
from spotdrill.automation.cloudwatch_api import CloudWatchApi
from spotdrill.aws import ApiError
from tests.ecs.rig import ACCOUNT, Rig
from tests.ecs.test_scaling import OUT, desired_after
from tests.ecs.test_tracking import EIGHT, PER_TASK, fleet

MODEL = botocore.session.get_session().get_service_model("application-autoscaling")
WHERE = {"ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount"}


def call(rig, action, resource="service/spotdrill/worker", **params):
    """Each reply must have the shape that the SDK expects."""
    api = AutoScalingApi(rig.monitoring, "spotdrill", ACCOUNT, rig.clock)
    reply = api(action, WHERE | {"ResourceId": resource} | params)
    validate_parameters(reply, MODEL.operation_model(action).output_shape)
    return reply


def test_a_new_minimum_lifts_the_count_and_keeps_the_rest():
    rig = fleet(0, suspended=["scale-in"])
    call(rig, "RegisterScalableTarget", MinCapacity=2)
    [target] = call(rig, "DescribeScalableTargets")["ScalableTargets"]
    assert (target["MinCapacity"], target["MaxCapacity"], rig.service.desired) == (2, 20, 2)
    assert [flag for flag, is_set in target["SuspendedState"].items() if is_set] == ["DynamicScalingInSuspended"]
    [activity] = call(rig, "DescribeScalingActivities")["ScalingActivities"]
    assert activity["Description"] == "Setting desired count to 2."


def test_a_service_with_no_scaling_can_be_registered():
    rig = Rig({"desired_count": 5})
    assert call(rig, "DescribeScalableTargets") == {"ScalableTargets": []}
    call(rig, "RegisterScalableTarget", MinCapacity=0, MaxCapacity=3)
    assert rig.service.desired == 3


def test_scaling_can_be_suspended_and_an_alarm_disabled():
    rig = fleet(policies=[OUT])
    cloudwatch = CloudWatchApi(rig.monitoring, ACCOUNT, rig.clock)
    call(rig, "RegisterScalableTarget", SuspendedState={"DynamicScalingOutSuspended": True})
    assert desired_after(rig, [20]) == [4]
    call(rig, "RegisterScalableTarget", SuspendedState={"DynamicScalingOutSuspended": False})
    cloudwatch("DisableAlarmActions", {"AlarmNames": ["high"]})
    assert desired_after(rig, [20]) == [4]
    cloudwatch("EnableAlarmActions", {"AlarmNames": ["high"]})
    assert desired_after(rig, [20]) == [6]


def test_policies_are_described_with_their_alarms():
    rig = fleet(policies=[OUT], tracking=[PER_TASK | {"name": "backlog"}])
    assert len(call(rig, "DescribeScalingPolicies")["ScalingPolicies"]) == 2
    [policy] = call(rig, "DescribeScalingPolicies", PolicyNames=["backlog"])["ScalingPolicies"]
    assert [alarm["AlarmName"].rpartition("-")[2] for alarm in policy["Alarms"]] == ["AlarmHigh", "AlarmLow"]


def test_a_scheduled_action_can_be_put_changed_and_deleted():
    rig = fleet()
    for name, count in (("kept", 5), ("dropped", 9)):
        wanted = {"Schedule": EIGHT, "ScalableTargetAction": {"MinCapacity": count}, "StartTime": 1_800_000_000}
        call(rig, "PutScheduledAction", ScheduledActionName=name, **wanted)
    call(rig, "PutScheduledAction", ScheduledActionName="kept", ScalableTargetAction={"MinCapacity": 6})
    assert len(call(rig, "DescribeScheduledActions")["ScheduledActions"]) == 2
    call(rig, "DeleteScheduledAction", ScheduledActionName="dropped")
    assert desired_after(rig, [0] * 10)[-2:] == [4, 6]


@pytest.mark.parametrize(
    ("action", "params", "code"),
    [
        ("RegisterScalableTarget", {"MinCapacity": 21}, "ValidationException"),
        ("RegisterScalableTarget", {"resource": "service/default/worker", "MinCapacity": 1}, "ValidationException"),
        ("PutScheduledAction", {"ScheduledActionName": "a", "Schedule": "cron(* *)"}, "ValidationException"),
        ("DeleteScheduledAction", {"ScheduledActionName": "a"}, "ObjectNotFoundException"),
        ("PutScalingPolicy", {}, "UnknownOperationException"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(action, params, code):
    rig = fleet()
    with pytest.raises(ApiError) as refusal:
        call(rig, action, **params)
    assert (refusal.value.code, rig.service.desired) == (code, 4)
