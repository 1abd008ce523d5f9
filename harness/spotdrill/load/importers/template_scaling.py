"""A template's scalable targets, their scheduled actions and their policies."""

import re
from typing import Any

from spotdrill.load.importers.node import Node, NotEmulatedError
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.load.importers.template_metrics import watched
from spotdrill.spec.scaling import ScheduledAction, Tracking

POLICY, _TARGET = "ApplicationAutoScaling::ScalingPolicy", "ApplicationAutoScaling::ScalableTarget"

_SUSPENSIONS = {
    "scale-in": "DynamicScalingInSuspended",
    "scale-out": "DynamicScalingOutSuspended",
    "scheduled": "ScheduledScalingSuspended",
}
_PREDEFINED = {
    "ECSServiceAverageCPUUtilization": "CPUUtilization",
    "ECSServiceAverageMemoryUtilization": "MemoryUtilization",
}


def put_scaling(stack: Stack) -> None:
    """All but the step policies, which come with their alarms."""
    imported = stack.imported
    for resource in stack.all(_TARGET, POLICY):
        if service := scaled_service(stack, resource):
            setting = ("services", service, "scaling")
            if resource.kind == _TARGET:
                _put_target(stack, setting, resource)
            elif not resource["StepScalingPolicyConfiguration"]:
                with imported.if_emulated(resource.node, (*setting, "tracking")):
                    if imported.accepts(Tracking, settings := _tracking(stack, service, resource), resource.node):
                        imported.add((*setting, "tracking"), settings, resource.node)
                        imported.emulated.append(resource.properties)
        elif not _service_in(stack, target := _target_of(stack, resource)) and target[
            "ServiceNamespace"
        ].known_text() in ("ecs", ""):
            # If it is not known what it scales, it may well be the worker.
            with imported.if_emulated(resource.node, ("services", next(iter(imported.data["services"])), "scaling")):
                (target["ResourceId"] or target["ScalingTargetId"]).text()


def step_policy(policy: Resource) -> dict[str, Any]:
    node = policy["StepScalingPolicyConfiguration"]
    steps = [
        step.pick(lower="MetricIntervalLowerBound", upper="MetricIntervalUpperBound", adjustment="ScalingAdjustment")
        for step in node["StepAdjustments"]
    ]
    settings = node.pick(
        adjustment_type="AdjustmentType",
        min_adjustment_magnitude="MinAdjustmentMagnitude",
        cooldown="Cooldown",
        aggregation="MetricAggregationType",
    )
    return {"name": policy["PolicyName"].known_text() or None, "steps": steps, **settings}


def scaled_service(stack: Stack, resource: Resource) -> str | None:
    name = _service_in(stack, _target_of(stack, resource))
    return name if name in stack.imported.data["services"] else None


def _target_of(stack: Stack, resource: Resource) -> Resource:
    """A policy either names its target, or says what it scales as a target does."""
    return stack.find(_TARGET, resource["ScalingTargetId"].known_text()) or resource


def _service_in(stack: Stack, target: Resource) -> str | None:
    if address := target["ResourceId"].known_text():
        return address.rpartition("/")[2] if address.startswith("service/") else None
    # The cluster is often another stack's, while the service is this one's.
    written = str(target["ResourceId"].raw)
    words, last = re.findall(r"\w+", written), re.sub(r"\W+$", "", written).rpartition("/")[2]
    services = {stack.name(service): service.id.rpartition("/")[2] for service in stack.all("ECS::Service")}
    by_id = (name for name, id in services.items() if id in words and stack.imported.kind != "Terraform")
    return last if last in services else next(by_id, None)


def _put_target(stack: Stack, setting: tuple[str, ...], target: Resource) -> None:
    imported = stack.imported
    imported.emulated.append(target.properties)
    imported.put(setting, imported.get(setting) or {}, target.node)
    imported.take_each(setting, target.properties, min_capacity="MinCapacity", max_capacity="MaxCapacity")
    imported.take((*setting, "suspended"), target["SuspendedState"], _suspended)
    with imported.if_emulated(target["ScheduledActions"], (*setting, "scheduled")):
        for action in target["ScheduledActions"]:
            settings = {
                "name": (action["ScheduledActionName"] or action["Name"]).known_text() or None,
                **action.pick(schedule="Schedule", timezone="Timezone", start="StartTime", end="EndTime"),
                **action["ScalableTargetAction"].pick(min_capacity="MinCapacity", max_capacity="MaxCapacity"),
            }
            action["Arn"].settle()
            if imported.accepts(ScheduledAction, settings, action):
                imported.add((*setting, "scheduled"), settings, action)


def _suspended(state: Node) -> list[str] | None:
    return [ours for ours, theirs in _SUSPENSIONS.items() if state[theirs].is_true()] or None


def _tracking(stack: Stack, service: str, policy: Resource) -> dict[str, Any]:
    if not (node := policy["TargetTrackingScalingPolicyConfiguration"]):
        raise NotEmulatedError(policy["PolicyType"], "is neither step scaling nor target tracking")
    if custom := node["CustomizedMetricSpecification"]:
        series = watched(stack, custom)
        series.pop("period", None)
    elif name := _PREDEFINED.get((kind := node["PredefinedMetricSpecification"]["PredefinedMetricType"]).text()):
        series = {"metric": {"service": service, "name": name}}
    else:
        raise NotEmulatedError(kind, f"is {kind.text() or 'missing'}, which spotdrill does not publish")
    settings = node.pick(
        target="TargetValue",
        scale_out_cooldown="ScaleOutCooldown",
        scale_in_cooldown="ScaleInCooldown",
        disable_scale_in="DisableScaleIn",
    )
    return {"name": policy["PolicyName"].known_text() or None, **series, **settings}
