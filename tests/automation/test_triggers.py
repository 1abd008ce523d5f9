"""Rules, alarms and schedules, and automation that sets itself off."""

import itertools
import json
from datetime import datetime

import pytest

from spotdrill.awslang.timetable import occurrences
from tests.automation.rig import ECHO, ONCE, function, python, simulate

INTERRUPT = [{"after": "1m", "do": "interrupt"}]
WARNING = {"detail": {"stopCode": [{"prefix": "Spot"}], "lastStatus": ["RUNNING"]}}
REDEPLOY = {
    "arn": "arn:aws:scheduler:::aws-sdk:ecs:updateService",
    "input": {"Cluster": "main", "Service": "app", "ForceNewDeployment": True},
}


@pytest.mark.parametrize(
    ("expression", "zone", "after", "times"),
    [
        ("cron(0 18 ? * 2-6 *)", "Asia/Tokyo", "2025-04-04T08:59Z", ["2025-04-04T09:00Z", "2025-04-07T09:00Z"]),
        ("cron(0 0 L-2 * ? *)", "UTC", "2025-02-01T00:00Z", ["2025-02-26T00:00Z", "2025-03-29T00:00Z"]),
        ("cron(0 0 ? * 6L *)", "UTC", "2025-02-01T00:00Z", ["2025-02-28T00:00Z", "2025-03-28T00:00Z"]),
        ("cron(0 0 ? * MON#1 2026)", "UTC", "2025-02-01T00:00Z", ["2026-01-05T00:00Z", "2026-02-02T00:00Z"]),
        ("cron(0 0 L * ? *)", "UTC", "2025-02-01T00:00Z", ["2025-02-28T00:00Z", "2025-03-31T00:00Z"]),
        # Daylight saving skips 02:30 on 9 March, and repeats 01:30 on 2 November.
        ("cron(30 2 * * ? *)", "America/New_York", "2025-03-08T00:00Z", ["2025-03-08T07:30Z", "2025-03-10T06:30Z"]),
        ("cron(30 1 * * ? *)", "America/New_York", "2025-11-02T00:00Z", ["2025-11-02T05:30Z", "2025-11-03T06:30Z"]),
        ("rate(2 hours)", "UTC", "2025-01-01T00:07Z", ["2025-01-01T02:07Z", "2025-01-01T04:07Z"]),
        ("at(2025-04-01T18:00:00)", "Asia/Tokyo", "2025-01-01T00:00Z", ["2025-04-01T09:00Z"]),
        ("at(2025-04-01T18:00:00)", "UTC", "2025-05-01T00:00Z", []),
    ],
)
def test_schedule_expressions(expression, zone, after, times):
    start, *expected = (datetime.fromisoformat(it).timestamp() for it in (after, *times))
    assert list(itertools.islice(occurrences(expression, zone, start), 2)) == expected


def test_a_rule_gives_each_target_its_own_input(tmp_path):
    transformer = {
        "input_paths": {"g": "$.detail.group"},
        "input_template": '{"said": "<g> by <aws.events.rule-name>"}',
    }
    inputs = [{"input": '{"in": "${region}"}'}, {"input_path": "$.detail.stopCode"}, {"input_transformer": transformer}]
    copied = {"account": ["999999999999"], "resources": [{"prefix": "arn:aws:ecs:us-east-1:999999999999:task/main"}]}
    rules = {
        "warned": {"pattern": WARNING | copied, "targets": [{"function": "f"} | it for it in inputs]},
        "off": {"pattern": WARNING, "targets": [{"function": "f"}], "enabled": False},
        "other": {"pattern": WARNING | {"source": ["aws.ec2"]}, "targets": [{"function": "f"}]},
    }
    ran = simulate(tmp_path, {"automation": {"functions": {"f": function()}, "rules": rules}}, ECHO, steps=INTERRUPT)
    assert ran.posts == [{"in": "us-east-1"}, "SpotInterruption", {"said": "service:app by warned"}]


def test_an_alarm_reaches_a_topic_a_function_and_the_bus(tmp_path):
    datum = {"MetricName": "Failures", "Dimensions": [{"Name": "ServiceName", "Value": "app"}], "Value": 1}
    put = {
        "arn": "arn:aws:scheduler:::aws-sdk:cloudwatch:putMetricData",
        "input": {"Namespace": "Ours", "MetricData": [datum]},
    }
    alarm = {
        "metric": {"namespace": "Ours", "name": "Failures", "dimensions": {"ServiceName": "app"}, "statistic": "Sum"},
        "comparison": ">=",
        "threshold": 1,
        "alarm_actions": ["arn:aws:sns:us-east-1:999999999999:pager", "f"],
    }
    pattern = {"detail-type": ["CloudWatch Alarm State Change"], "detail": {"state": {"value": ["ALARM"]}}}
    automation = {
        "functions": {"f": function()},
        "topics": {"pager": {"subscriptions": ["f"]}},
        "rules": {"r": {"pattern": pattern, "targets": [{"function": "f"}]}},
        "schedules": {"s": {"expression": ONCE, "target": put}},
    }
    by_bus, by_sns, direct = simulate(tmp_path, {"automation": automation, "alarms": {"dry": alarm}}, ECHO).posts
    assert by_bus["detail"]["alarmName"] == direct["alarmData"]["alarmName"] == "dry"
    message = json.loads(by_sns["Records"][0]["Sns"]["Message"])
    assert (message["NewStateValue"], message["Region"]) == ("ALARM", "US East (N. Virginia)")
    assert message["StateChangeTime"] == "2025-04-01T10:01:31.000+0000"
    assert message["Trigger"]["Dimensions"] == [{"value": "app", "name": "ServiceName"}]
    assert message["Trigger"]["Statistic"] == "SUM"


@pytest.mark.parametrize(("forced", "codes"), [(True, set()), (False, {"target-failed", "wrong-provider"})])
def test_the_universal_target_changes_a_strategy_only_by_force(tmp_path, forced, codes):
    change = {"ForceNewDeployment": forced, "CapacityProviderStrategy": [{"CapacityProvider": "FARGATE", "Weight": 1}]}
    target = REDEPLOY | {"input": REDEPLOY["input"] | change}
    testbed = {"automation": {"schedules": {"s": {"expression": ONCE, "target": target}}}}
    assert simulate(tmp_path, testbed, expect={"ends_on": "FARGATE"}).codes == codes


@pytest.mark.parametrize(
    "pattern",
    [
        {"detail": {"eventName": ["SERVICE_DEPLOYMENT_IN_PROGRESS"]}},
        {"source": ["aws.ecs"]},  # each call brings several more
        {"detail": {"lastStatus": ["RUNNING"], "desiredStatus": ["RUNNING"]}},  # by way of the scheduler
        {"detail": {"eventName": ["SERVICE_STEADY_STATE"]}},
    ],
)
def test_a_rule_that_feeds_on_its_own_events_is_stopped(tmp_path, pattern):
    rules = {"r": {"pattern": pattern, "targets": [REDEPLOY]}}
    ran = simulate(tmp_path, {"automation": {"rules": rules}}, steps=[{"do": "deploy"}], duration="30d")
    assert ran.codes == {"event-loop"}
    assert len(ran.events("handler-called")) < 300


def test_a_handler_that_publishes_to_its_own_topic_is_stopped(tmp_path):
    handler = """
        import boto3
        sns = boto3.client("sns")
        def handler(event, context):
            sns.publish(TopicArn="arn:aws:sns:us-east-1:123456789012:echo", Message="again")
    """
    automation = {
        "functions": {"f": function()},
        "topics": {"echo": {"subscriptions": ["f"]}},
        "schedules": {"s": {"expression": ONCE, "target": {"topic": "echo"}}},
    }
    assert simulate(tmp_path, {"automation": automation}, python(handler)).codes == {"event-loop"}


def test_busy_automation_is_not_a_loop(tmp_path):
    """A redeployment for each of 30 victims, for each failed placement of a long drought, and each hour."""
    failure = {"detail": {"eventName": ["SERVICE_TASK_PLACEMENT_FAILURE"]}}
    rules = {name: {"pattern": it, "targets": [REDEPLOY]} for name, it in {"a": WARNING, "b": failure}.items()}
    rules["c"] = {"schedule": "rate(1 hour)", "targets": [REDEPLOY]}
    steps = [{"do": {"drought": {"for": "3h"}}}, {"do": {"interrupt": "all"}}]
    testbed = {"automation": {"rules": rules}, "services": {"app": {"desired_count": 30}}}
    ran = simulate(tmp_path, testbed, steps=steps, duration="1d")
    assert ran.codes == set()
    assert len(ran.events("handler-called")) > 700
