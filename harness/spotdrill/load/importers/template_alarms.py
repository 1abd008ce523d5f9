"""A template's alarms, the step policies that they drive, and the cluster's setting that feeds them."""

from collections.abc import Callable
from typing import Any

from spotdrill.load.importers.node import Node
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.load.importers.template_metrics import watched
from spotdrill.load.importers.template_scaling import POLICY, scaled_service, step_policy
from spotdrill.load.references import texts
from spotdrill.spec.alarms import Alarm
from spotdrill.spec.automation import name_in
from spotdrill.spec.fleet import SERVICE_METRICS

_ACTIONS = {
    "ALARM": ("alarm_actions", "AlarmActions"),
    "OK": ("ok_actions", "OKActions"),
    "INSUFFICIENT_DATA": ("insufficient_data_actions", "InsufficientDataActions"),
}


def put_alarms(stack: Stack, has_function: Callable[[str], bool]) -> None:
    imported, driven = stack.imported, set[str]()
    for alarm in stack.all("CloudWatch::Alarm"):
        name = stack.name(alarm)
        if imported.is_removed(("alarms", name)):
            continue
        policies: list[tuple[str, str, Resource]] = []
        with imported.if_possible(alarm.node):
            policies = _policies(stack, alarm)
        driven.update(policy.id for *_, policy in policies)
        # One that only tells people can be left out. One that scales decides the verdict.
        with (
            imported.if_emulated(alarm.node, ("alarms", name, "threshold"))
            if policies
            else imported.if_possible(alarm.node)
        ):
            if imported.offer(("alarms", name), Alarm, _settings(stack, alarm, has_function), alarm.node):
                imported.emulated.append(alarm.properties)
                for state, service, policy in policies:
                    setting = ("services", service, "scaling", "policies")
                    with imported.if_emulated(policy.node, setting):
                        imported.add(setting, {"alarm": name, "state": state, **step_policy(policy)}, policy.node)
                        imported.emulated.append(policy.properties)
    if not any(imported.is_removed(("alarms", stack.name(alarm))) for alarm in stack.all("CloudWatch::Alarm")):
        _report_idle_policies(stack, driven)


def _report_idle_policies(stack: Stack, driven: set[str]) -> None:
    for policy in (policy for policy in stack.all(POLICY) if policy.id not in driven):
        if policy["StepScalingPolicyConfiguration"] and (service := scaled_service(stack, policy)):
            with stack.imported.if_emulated(policy.node, ("services", service, "scaling", "policies")):
                for alarm in stack.all("CloudWatch::Alarm"):  # an action that is not known may be this policy
                    for _, key in _ACTIONS.values():
                        alarm[key].data()
                stack.imported.note(policy.node, "never acts, since no alarm here names it")


def put_insights(stack: Stack) -> None:
    """Without Container Insights, ECS publishes no count of tasks."""
    imported, setting = stack.imported, ("cluster", "container_insights")
    is_used = any(text in SERVICE_METRICS for _, text in texts([imported.data, imported.stated]))
    cluster = stack.find("ECS::Cluster", stack.cluster)
    if cluster:
        imported.emulated.append(cluster.properties)
        cluster["DefaultCapacityProviderStrategy"].settle()
        with imported.if_emulated(cluster.node, setting) if is_used else imported.if_possible(cluster.node):
            for entry in cluster["ClusterSettings"]:
                if entry["Name"].text() == "containerInsights":
                    return imported.put(setting, entry["Value"].text() != "disabled", entry)
    if is_used:
        text = "may lack Container Insights, which publishes task counts. It is taken to be on"
        at = cluster.node if cluster else stack.root["Resources"]
        imported.note(at, f"{text}. Set `cluster.container_insights`", setting)
    return None


def _policies(stack: Stack, alarm: Resource) -> list[tuple[str, str, Resource]]:
    """Each with the state in which it acts, and its service."""
    named = ((state, _policy_of(stack, action)) for state, (_, key) in _ACTIONS.items() for action in alarm[key])
    return [
        (state, service, policy) for state, policy in named if policy and (service := scaled_service(stack, policy))
    ]


def _policy_of(stack: Stack, action: Node) -> Resource | None:
    return stack.find(POLICY, action.known_text())


def _settings(stack: Stack, alarm: Resource, has_function: Callable[[str], bool]) -> dict[str, Any]:
    settings = watched(stack, alarm.properties) | alarm.properties.pick(
        comparison="ComparisonOperator",
        threshold="Threshold",
        evaluation_periods="EvaluationPeriods",
        datapoints_to_alarm="DatapointsToAlarm",
        treat_missing_data="TreatMissingData",
        actions_enabled="ActionsEnabled",
    )
    if description := alarm["AlarmDescription"].known_text():
        settings["description"] = description
    for ours, theirs in _ACTIONS.values():
        for action in alarm[theirs]:
            arn = action.known_text()
            if ":sns:" in arn:
                stack.imported.add(("resources", "topics"), name_in(arn), alarm.node)
            if ":sns:" in arn or (":function:" in arn and has_function(name_in(arn))):
                settings.setdefault(ours, []).append(name_in(arn))
            elif not _policy_of(stack, action):
                stack.imported.note(action, "is left out, since it is not a topic, function or policy here")
    return settings
