"""A template's alarms, and the step scaling that they drive."""

import re
from collections.abc import Callable
from typing import Any

from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.spec.alarms import QUEUE_NAMESPACE, SERVICE_NAMESPACE, Alarm
from spotdrill.spec.automation import name_in
from spotdrill.spec.fleet import QUEUE_METRICS, SERVICE_METRICS

_STATISTICS = ("Average", "Sum", "Minimum", "Maximum", "SampleCount")
_ACTIONS = {
    "alarm_actions": "AlarmActions",
    "ok_actions": "OKActions",
    "insufficient_data_actions": "InsufficientDataActions",
}


def put_scaling_limits(stack: Stack) -> None:
    imported = stack.imported
    for target in stack.all("ApplicationAutoScaling::ScalableTarget"):
        if service := _scaled_service(stack, target):
            setting = ("services", service, "scaling")
            imported.put(setting, {}, target.node)
            imported.take_each(setting, target.properties, min_capacity="MinCapacity", max_capacity="MaxCapacity")
            if target["ScheduledActions"]:
                imported.note(target["ScheduledActions"], "are left out. A scenario can use `scale` in their place")
        elif not target["ResourceId"].known_text():
            imported.note(target.node, "is left out, since it is not known what it scales")
    for policy in stack.all("ApplicationAutoScaling::ScalingPolicy"):
        if _scaled_service(stack, policy) and not policy["StepScalingPolicyConfiguration"]:
            imported.note(policy.node, "is left out, since only step scaling is emulated")


def put_alarms(stack: Stack, has_function: Callable[[str], bool]) -> None:
    imported = stack.imported
    for alarm in stack.all("CloudWatch::Alarm"):
        with imported.if_possible(alarm.node):
            name = stack.name(alarm)
            settings = {
                **(_expression(stack, alarm["Metrics"]) if alarm["Metrics"] else _single_metric(stack, alarm)),
                **alarm.properties.pick(
                    description="AlarmDescription",
                    comparison="ComparisonOperator",
                    threshold="Threshold",
                    evaluation_periods="EvaluationPeriods",
                    datapoints_to_alarm="DatapointsToAlarm",
                    treat_missing_data="TreatMissingData",
                ),
            }
            for ours, theirs in _ACTIONS.items():
                arns = [it.known_text() for it in alarm[theirs]]
                for topic in (name_in(arn) for arn in arns if ":sns:" in arn):
                    imported.add(("resources", "topics"), topic, alarm.node)
                served = (arn for arn in arns if ":sns:" in arn or (":function:" in arn and has_function(name_in(arn))))
                if actions := list(map(name_in, served)):
                    settings[ours] = actions
            if imported.offer(("alarms", name), Alarm, settings, alarm.node):
                _put_actions(stack, name, alarm)


def _put_actions(stack: Stack, name: str, alarm: Resource) -> None:
    for ours, key in _ACTIONS.items():
        for action in alarm[key]:
            policy = stack.find("ApplicationAutoScaling::ScalingPolicy", arn := action.known_text())
            if not (policy and key == "AlarmActions"):
                if name_in(arn) not in (stack.imported.get(("alarms", name, ours)) or ()):
                    stack.imported.note(action, "is left out, since it is not a topic, function or policy here")
            elif service := _scaled_service(stack, policy):
                with stack.imported.if_possible(policy.node):
                    settings = {"alarm": name, **_policy(policy["StepScalingPolicyConfiguration"])}
                    stack.imported.add(("services", service, "scaling", "policies"), settings, policy.node)


def _policy(node: Node) -> dict[str, Any]:
    steps = [
        it.pick(lower="MetricIntervalLowerBound", upper="MetricIntervalUpperBound", adjustment="ScalingAdjustment")
        for it in node["StepAdjustments"]
    ]
    return {
        "steps": steps,
        **node.pick(
            adjustment_type="AdjustmentType", min_adjustment_magnitude="MinAdjustmentMagnitude", cooldown="Cooldown"
        ),
    }


def _scaled_service(stack: Stack, resource: Resource) -> str | None:
    target = stack.find("ApplicationAutoScaling::ScalableTarget", resource["ScalingTargetId"].known_text()) or resource
    if address := target["ResourceId"].known_text():
        names = [address.rpartition("/")[2]] if address.startswith("service/") else []
    else:  # the cluster is often another stack's, while the service is this one's
        words = re.findall(r"\w+", str(target["ResourceId"].raw))
        names = [stack.name(it) for it in stack.all("ECS::Service") if it.id in words]
    return next((name for name in names if name in stack.imported.data["services"]), None)


def _single_metric(stack: Stack, alarm: Resource) -> dict[str, Any]:
    metric = _metric(stack, alarm.properties, alarm["Statistic"] or alarm["ExtendedStatistic"])
    return {"metric": metric, **alarm.properties.pick(period="Period")}


def _expression(stack: Stack, queries: Node) -> dict[str, Any]:
    statistics = {it["Id"].text(): it["MetricStat"] for it in queries if it["MetricStat"]}
    expressions = {it["Id"].text(): it["Expression"].text() for it in queries if it["Expression"]}
    returned = next((it["Id"].text() for it in queries if it["ReturnData"].is_true(default=True)), "")
    periods = {it["Period"].text() for it in statistics.values()}
    if len(periods) != 1:
        raise UnresolvedError(queries, "has no single period")
    return {
        "expression": expressions.pop(returned, returned),
        "metrics": {id: _metric(stack, it["Metric"], it["Stat"]) for id, it in statistics.items()},
        "period": periods.pop(),
        **({"expressions": expressions} if expressions else {}),
    }


def _metric(stack: Stack, node: Node, statistic: Node) -> dict[str, Any]:
    """An alarm on a metric that never comes would prove nothing, or fire for no reason."""
    namespace, name = node["Namespace"].text(), node["MetricName"].text()
    dimensions = {it["Name"].text(): it["Value"] for it in node["Dimensions"]}
    if statistic.text() not in _STATISTICS:
        raise UnresolvedError(statistic, f"is {statistic.text() or 'missing'}, which spotdrill does not compute")
    metric = {"name": name, "statistic": statistic.text()}
    if namespace == QUEUE_NAMESPACE and name in QUEUE_METRICS:
        key, subject = "queue", dimensions.get("QueueName")
    elif namespace == SERVICE_NAMESPACE and name in SERVICE_METRICS:
        key, subject = "service", dimensions.get("ServiceName")
    elif namespace.startswith("AWS/") or namespace == SERVICE_NAMESPACE:
        raise UnresolvedError(node["MetricName"], f"is {name} of {namespace}, which spotdrill does not publish")
    else:
        return {**metric, "namespace": namespace, "dimensions": {name: it.text() for name, it in dimensions.items()}}
    if not subject or stack.imported.get((f"{key}s", subject.text())) is None:
        raise UnresolvedError(node["Dimensions"], f"name no {key} of the testbed")
    return {**metric, key: subject.text()}
