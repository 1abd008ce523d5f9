"""A template's ECS services."""

from contextlib import suppress
from functools import partial
from typing import Any

from spotdrill.errors import suggest
from spotdrill.load.importers.cdk_assets import Assets
from spotdrill.load.importers.imported import Imported, lookup
from spotdrill.load.importers.node import Node, UnresolvedError
from spotdrill.load.importers.stack import Resource, Stack, cluster_of
from spotdrill.load.importers.task_definition import Surroundings, put_task
from spotdrill.load.importers.template_consumers import Candidate, queue_grants, settle_consumers
from spotdrill.load.importers.template_stores import stored_value


def put_services(stack: Stack, assets: Assets) -> None:
    imported, grants, at = stack.imported, queue_grants(stack), stack.root["Resources"]
    listed: dict[str, Resource] = {}
    # A task definition alone, as for a service that another tool deploys, runs as the default service does.
    for service in stack.all("ECS::Service") or stack.all("ECS::TaskDefinition"):
        if listed.setdefault(stack.name(service), service) is not service:
            imported.note(service.node, "is left out, since another service has the same name")
    if not listed:
        raise at.error("holds no ECS service or task definition. Name the stack that does")
    for name in imported.source.services:
        if name not in listed:
            raise at.error(f"has no service named {name!r}. {suggest(name, listed)}")
    if stack.cluster != "spotdrill":
        imported.put(("cluster", "name"), stack.cluster, at)
    if not (
        names := imported.source.services or [name for name in listed if not imported.is_removed(("services", name))]
    ):
        raise at.error("has no service left to test. Keep one")
    candidates = [_put_service(stack, assets, grants, name, listed[name]) for name in names]
    settle_consumers(stack, candidates, has_grants=bool(grants))


def _put_service(stack: Stack, assets: Assets, grants: dict[str, list[str]], name: str, service: Resource) -> Candidate:
    imported, named = stack.imported, service["TaskDefinition"]
    task = stack.find("ECS::TaskDefinition", named.known_text()) if service.kind == "ECS::Service" else service
    role = stack.find("IAM::Role", task["TaskRoleArn"].known_text()) if task else None
    granted = grants.get(role.id) if role else None
    try:
        if not task:
            raise UnresolvedError(
                named, (named.text() and "names a task definition that is made elsewhere") or "is missing"
            )
        known = Surroundings(assets.build_of, partial(_secret_value, stack), granted[0] if granted else None)
        list(task["ContainerDefinitions"])
    except UnresolvedError as error:
        imported.put(("services", name), {}, service.node)
        for key in ("image", "stop_timeout"):
            imported.need(("services", name, key), error.node, error.reason)
        if granted:
            imported.put(("services", name, "queue"), granted[0], service.node)
    else:
        put_task(imported, name, task.properties, known).choose_queue(name, service.node, granted, may_lack_one=True)
    if service.kind == "ECS::Service":
        _put_scheduling(stack, name, service)
    return Candidate(name, service, task, granted)


def _put_scheduling(stack: Stack, name: str, service: Resource) -> None:
    imported, setting, deployment = stack.imported, ("services", name), service["DeploymentConfiguration"]
    imported.emulated.append(service.properties)
    if cluster_of(service) not in ("", stack.cluster):
        imported.note(service["Cluster"], f"is not applied: a testbed has one cluster, which is {stack.cluster}")
    imported.take_each(
        setting,
        service.properties,
        desired_count="DesiredCount",
        health_check_grace_period="HealthCheckGracePeriodSeconds",
    )
    imported.take_each(
        setting, deployment, minimum_healthy_percent="MinimumHealthyPercent", maximum_percent="MaximumPercent"
    )
    imported.take((*setting, "circuit_breaker"), deployment["DeploymentCircuitBreaker"], _breaker)
    rebalancing = service["AvailabilityZoneRebalancing"]
    if rebalancing:
        imported.take((*setting, "zone_rebalancing"), rebalancing, lambda node: node.text() == "ENABLED")
    elif "100" not in map(str, _maximum_percents(imported, name)):  # ECS turns it on for a new service, if it can
        imported.put((*setting, "zone_rebalancing"), True, service.node)
    providers = (*setting, "capacity_providers")
    stated = service["CapacityProviderStrategy"]
    launch_type = service["LaunchType"]
    strategy = (
        stated if stated.raw and stated else launch_type or _default_strategy(stack, cluster_of(service)) or stated
    )
    imported.take(providers, strategy, _strategy)
    if not any(gap.filled_by == providers for gap in imported.gaps) and imported.get(providers) is None:
        imported.note(service.node, "names no Fargate capacity, so it runs on FARGATE_SPOT here", providers)
    with suppress(UnresolvedError):
        subnets = list(service["NetworkConfiguration"]["AwsvpcConfiguration"]["Subnets"])
        found = [stack.find("EC2::Subnet", subnet.text()) for subnet in subnets]
        for zone in zones if all(zones := [subnet and subnet["AvailabilityZone"].text() for subnet in found]) else ():
            imported.add(("cluster", "zones"), str(zone)[-1], service.node)


def _maximum_percents(imported: Imported, name: str) -> list[Any]:
    """The template's, and those with which the testbed file may override it."""
    places = (("services", name), ("service",), ("worker",))
    return [lookup(data, (*place, "maximum_percent")) for data in (imported.data, imported.stated) for place in places]


def _breaker(node: Node) -> dict[str, bool] | None:
    settings = {"rollback": node["Rollback"].is_true()}
    return settings if node["Enable"].is_true() else None


def _default_strategy(stack: Stack, cluster: str) -> Node | None:
    for holder in stack.all("ECS::ClusterCapacityProviderAssociations", "ECS::Cluster"):
        own = stack.name(holder) if holder.kind == "ECS::Cluster" else cluster_of(holder)
        if (node := holder["DefaultCapacityProviderStrategy"]).raw and len({own, cluster} - {""}) < 2:
            return node
    return None


def _strategy(node: Node) -> list[dict[str, Any]] | None:
    if isinstance(node.value, str):
        return [{"name": "FARGATE"}] if node.value == "FARGATE" else None
    items = list(node)
    # A weight is 0 unless it is stated, though ECS lets a provider that stands alone go without.
    strategy = [
        {
            "name": provider["CapacityProvider"].text(),
            "weight": provider["Weight"].data() or int(len(items) == 1),
            "base": provider["Base"].data() or 0,
        }
        for provider in items
    ]
    return (
        strategy if strategy and all(provider["name"] in ("FARGATE", "FARGATE_SPOT") for provider in strategy) else None
    )


def _secret_value(stack: Stack, source: str) -> str | None:
    stored = stack.find("SSM::Parameter", source) or stack.find("SecretsManager::Secret", source)
    return stored_value(stored) if stored else None
