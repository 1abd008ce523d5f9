"""A template's ECS services."""

from collections import defaultdict
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from spotdrill.errors import suggest
from spotdrill.load.importers.cdk_assets import Assets
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack
from spotdrill.load.importers.task_definition import Surroundings, put_task
from spotdrill.load.importers.template_stores import json_in, stored_value


def put_services(stack: Stack, assets: Assets) -> None:
    imported, grants = stack.imported, _queue_grants(stack)
    # A task definition alone, as for a service that another tool deploys, runs as the default service does.
    listed = {stack.name(it): it for it in stack.all("ECS::Service") or stack.all("ECS::TaskDefinition")}
    if not listed:
        raise stack.root["Resources"].error("holds no ECS service or task definition. Name the stack that does")
    for name in imported.source.services:
        if name not in listed:
            raise stack.root["Resources"].error(f"has no service named {name!r}. {suggest(name, listed)}")
    if stack.cluster != "spotdrill":
        imported.put(("cluster", "name"), stack.cluster, stack.root["Resources"])
    for name in imported.source.services or [it for it in listed if not imported.is_removed(("services", it))]:
        service = listed[name]
        task = stack.find("ECS::TaskDefinition", service["TaskDefinition"].known_text() or name)
        granted = grants.get(task["TaskRoleArn"].known_text()) if task else None
        if task:
            known = Surroundings(assets.build_of, partial(_secret_value, stack), granted[0] if granted else None)
            environment = put_task(imported, name, task.properties, known)
            environment.choose_queue(name, service.node, granted, may_lack_one=True)
        else:
            imported.put(("services", name), {}, service.node)
            imported.need(("services", name, "image"), service["TaskDefinition"], "is not in this template")
        if service.kind == "ECS::Service":
            _put_scheduling(stack, name, service)
    _find_consumer(stack, has_grants=bool(grants))


def _find_consumer(stack: Stack, has_grants: bool) -> None:
    """Where neither a variable nor a policy ties a service to a queue, as for a worker that looks its queue up."""
    imported, queues, at = stack.imported, _work_queues(stack), stack.root["Resources"]
    if not (services := imported.data.get("services")):
        raise at.error("has no service left to test. Keep one")
    if not queues or any("queue" in it for it in services.values()):
        return
    if len(services) == len(queues) == 1 and not has_grants:
        (name,) = services
        services[name].pop("consumer", None)
        imported.put(("services", name, "queue"), queues[0], at)
    else:
        text = "tie no service to a queue. Set `jobs.queue` and a service's `consumer: true`, or else `queues: {}`"
        imported.note(at, text, ("jobs", "queue"))


def _put_scheduling(stack: Stack, name: str, service: Resource) -> None:
    imported, setting, deployment = stack.imported, ("services", name), service["DeploymentConfiguration"]
    imported.take((*setting, "desired_count"), service["DesiredCount"])
    imported.take_each(
        setting, deployment, minimum_healthy_percent="MinimumHealthyPercent", maximum_percent="MaximumPercent"
    )
    imported.take((*setting, "circuit_breaker"), deployment["DeploymentCircuitBreaker"], _breaker)
    providers = (*setting, "capacity_providers")
    stated = service["CapacityProviderStrategy"]
    strategy = stated if stated.raw and stated else service["LaunchType"] or _default_strategy(stack) or stated
    imported.take(providers, strategy, _strategy)
    if not any(gap.filled_by == providers for gap in imported.gaps) and imported.get(providers) is None:
        imported.note(service.node, "names no Fargate capacity, so it runs on FARGATE_SPOT here", providers)
    with suppress(UnresolvedError):
        subnets = list(service["NetworkConfiguration"]["AwsvpcConfiguration"]["Subnets"])
        found = [stack.find("EC2::Subnet", it.text()) for it in subnets]
        for zone in zones if all(zones := [it and it["AvailabilityZone"].text() for it in found]) else ():
            imported.add(("cluster", "zones"), str(zone)[-1], service.node)


def _breaker(node: Node) -> dict[str, bool] | None:
    return {"rollback": node["Rollback"].is_true()} if node["Enable"].is_true() else None


def _default_strategy(stack: Stack) -> Node | None:
    holders = stack.all("ECS::ClusterCapacityProviderAssociations", "ECS::Cluster")
    return next((node for it in holders if (node := it["DefaultCapacityProviderStrategy"]).raw), None)


def _strategy(node: Node) -> list[dict[str, Any]] | None:
    if isinstance(node.value, str):
        return [{"name": "FARGATE"}] if node.value == "FARGATE" else None
    items = list(node)
    # A weight is 0 unless it is stated, though ECS lets a provider that stands alone go without.
    strategy = [
        {
            "name": it["CapacityProvider"].known_text(),
            "weight": it["Weight"].value or int(len(items) == 1),
            "base": it["Base"].value or 0,
        }
        for it in items
    ]
    return strategy if strategy and all(it["name"] in ("FARGATE", "FARGATE_SPOT") for it in strategy) else None


def _queue_grants(stack: Stack) -> dict[str, list[str]]:
    """The queues that each role may receive from. A role is missing where its policies do not say."""
    policies = [(it, policy["PolicyDocument"]) for it in stack.all("IAM::Role") for policy in it["Policies"]]
    for policy in stack.all("IAM::Policy", "IAM::ManagedPolicy", "IAM::RolePolicy"):
        with suppress(UnresolvedError):
            roles = (stack.find("IAM::Role", it.known_text()) for it in (*policy["Roles"], policy["RoleName"]))
            policies += [(role, policy["PolicyDocument"]) for role in roles if role]
    grants: dict[str, list[str]] = defaultdict(list)
    vague = set()
    for role, document in policies:
        with suppress(UnresolvedError):
            for statement in json_in(document)["Statement"].one_or_many():
                actions = [it.text().lower() for it in statement["Action"].one_or_many()]
                if statement["Effect"].text() != "Allow" or not any(it.startswith(("sqs:", "*")) for it in actions):
                    continue
                readable = grants[stack.arn(role)]
                if any(fnmatchcase("sqs:receivemessage", it) for it in actions):
                    queues = [stack.find("SQS::Queue", it.known_text()) for it in statement["Resource"].one_or_many()]
                    readable += [stack.name(it) for it in queues if it]
                    vague |= set() if all(queues) else {stack.arn(role)}
    return {role: queues for role, queues in grants.items() if role not in vague}


def _work_queues(stack: Stack) -> list[str]:
    queues = stack.imported.data.get("queues", {})
    dead_letters = {it.get("dead_letter_queue") for it in queues.values()}
    return [name for name in queues if name not in dead_letters]


def _secret_value(stack: Stack, source: str) -> str | None:
    stored = stack.find("SSM::Parameter", source) or stack.find("SecretsManager::Secret", source)
    return stored_value(stored) if stored else None
