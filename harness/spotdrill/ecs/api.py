"""The part of the ECS API that operators and automation use."""

from collections.abc import Callable, Sequence
from typing import get_args

from spotdrill.aws import ApiError, Json
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.protection import protection_seconds
from spotdrill.ecs.requests import Request, at_most, invalid, page, read_request, read_strategy
from spotdrill.ecs.scheduler import Scheduler
from spotdrill.ecs.service_shape import describe_definition, describe_service, describe_strategy
from spotdrill.ecs.task import Task
from spotdrill.ecs.task_shape import describe_task, without_none
from spotdrill.spec.service import Provider, Strategy


class EcsApi:
    """An `aws.Api`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._names = cluster.names
        self._providers: list[str] = list(get_args(Provider))
        self._default_strategy: Strategy = ()
        self._anywhere: dict[str, Callable[[Request], Json]] = {
            "ListClusters": lambda request: page(request, "clusterArns", [self._names.cluster_arn], 100),
            "DescribeClusters": self._describe_clusters,
            "DescribeTaskDefinition": self._describe_task_definition,
        }
        self._in_cluster: dict[str, Callable[[Request], Json]] = {
            "PutClusterCapacityProviders": self._put_capacity_providers,
            "ListServices": self._list_services,
            "DescribeServices": self._describe_services,
            "UpdateService": self._update_service,
            "ListTasks": self._list_tasks,
            "DescribeTasks": self._describe_tasks,
            "StopTask": self._stop_task,
            "GetTaskProtection": self._get_protection,
            "UpdateTaskProtection": self._update_protection,
        }

    def __call__(self, action: str, params: Json) -> Json:
        if action in self._anywhere:
            return self._anywhere[action](read_request(params))
        if action not in self._in_cluster:
            served = ", ".join(sorted({*self._anywhere, *self._in_cluster}))
            raise ApiError("UnknownOperationException", f"spotdrill does not emulate {action}. It serves: {served}.")
        request = read_request(params)
        if not self._is_ours(request.cluster or "default"):
            raise ApiError("ClusterNotFoundException", "Cluster not found.")
        return self._in_cluster[action](request)

    def _is_ours(self, cluster: str) -> bool:
        return cluster in (self._names.cluster, self._names.cluster_arn)

    def _describe_clusters(self, request: Request) -> Json:
        names = at_most(100, "clusters", request.clusters or ["default"])
        return {
            "clusters": [self._describe_cluster() for name in names if self._is_ours(name)],
            "failures": [self._missing(name, "cluster") for name in names if not self._is_ours(name)],
        }

    def _describe_cluster(self) -> Json:
        services = self._cluster.services.values()
        return {
            "clusterArn": self._names.cluster_arn,
            "clusterName": self._names.cluster,
            "status": "ACTIVE",
            "registeredContainerInstancesCount": 0,
            "runningTasksCount": sum(service.running for service in services),
            "pendingTasksCount": sum(service.pending for service in services),
            "activeServicesCount": len(services),
            "statistics": [],
            "tags": [],
            "settings": [
                {"name": "containerInsights", "value": "enabled" if self._cluster.has_insights else "disabled"}
            ],
            "capacityProviders": list(self._providers),
            "defaultCapacityProviderStrategy": describe_strategy(self._default_strategy),
        }

    def _put_capacity_providers(self, request: Request) -> Json:
        providers, items = list(dict.fromkeys(request.capacity_providers)), request.default_capacity_provider_strategy
        if unknown := [name for name in providers if name not in get_args(Provider)]:
            raise invalid(f"The specified capacity provider '{unknown[0]}' was not found.")
        strategy = read_strategy(items, providers) if items else ()
        in_use = (each.spec for service in self._cluster.services.values() for each in service.deployments)
        if any(provider.name not in providers for spec in in_use for provider in spec.capacity_providers):
            raise ApiError("ResourceInUseException", "The specified capacity provider is in use and cannot be removed.")
        self._providers, self._default_strategy = providers, strategy
        return {"cluster": self._describe_cluster()}

    def _list_services(self, request: Request) -> Json:
        matches = (request.launch_type, request.scheduling_strategy) == ("FARGATE", "REPLICA")
        arns = [self._names.service_arn(name) for name in self._cluster.services if matches]
        return page(request, "serviceArns", arns, 10)

    def _describe_services(self, request: Request) -> Json:
        found = {name: self._find_service(name) for name in at_most(10, "services", request.services)}
        return {
            "services": [describe_service(service, self._names) for service in found.values() if service],
            "failures": [self._missing(name, f"service/{self._names.cluster}") for name in found if not found[name]],
        }

    def _update_service(self, request: Request) -> Json:
        """Everything is checked before anything changes."""
        service = self._service(request.service)
        current = service.primary
        revision, strategy = current.revision, current.spec.capacity_providers
        if request.task_definition is not None:
            owner, revision = self._definition(request.task_definition)
            if owner is not service:
                raise invalid("spotdrill runs a service only on revisions of its own task definition family.")
        if (items := request.capacity_provider_strategy) is not None:
            strategy = read_strategy(items, self._providers) if items else self._default_strategy
            if not strategy:
                raise invalid("The cluster has no default capacity provider strategy.")
        if set(strategy) != set(current.spec.capacity_providers) and not request.force_new_deployment:
            raise invalid(
                "When switching from launch type to capacity provider strategy on an existing service, or making a "
                "change to a capacity provider strategy on a service that is already using one, you must force a "
                "new deployment."
            )
        service.settings = request.deployment_configuration.applied_to(service.settings)
        if rebalancing := request.availability_zone_rebalancing:
            service.settings = service.settings.model_copy(update={"zone_rebalancing": rebalancing == "ENABLED"})
        count = service.desired if request.desired_count is None else request.desired_count
        if request.force_new_deployment or revision != current.revision:
            service.deploy(revision, strategy, count)
        else:
            service.scale(count)
        return {"service": describe_service(service, self._names)}

    def _list_tasks(self, request: Request) -> Json:
        service = None if request.service_name is None else self._service(request.service_name).name
        arns = [
            task.arn
            for task in self._cluster.known_tasks.values()
            if task.desired_status == request.desired_status
            and service in (None, task.service)
            and request.family in (None, task.service)
            and request.started_by in (None, task.deployment.id)
            and (request.launch_type, request.container_instance) == ("FARGATE", None)
        ]
        return page(request, "taskArns", arns, 100)

    def _describe_tasks(self, request: Request) -> Json:
        tasks, failures = self._find_tasks(at_most(100, "tasks", request.tasks))
        return {"tasks": [describe_task(task, self._names) for task in tasks], "failures": failures}

    def _stop_task(self, request: Request) -> Json:
        tasks, _ = self._find_tasks([request.task])
        if not tasks:
            raise invalid("The referenced task was not found.")
        self._cluster.services[tasks[0].service].stop(tasks[0], "UserInitiated", request.reason)
        return {"task": describe_task(tasks[0], self._names)}

    def _describe_task_definition(self, request: Request) -> Json:
        service, revision = self._definition(request.task_definition or "")
        return {"taskDefinition": describe_definition(service, revision, self._names), "tags": []}

    def _get_protection(self, request: Request) -> Json:
        tasks, failures = self._find_tasks(at_most(100, "tasks", request.tasks))
        return {"protectedTasks": [_protection(task) for task in tasks], "failures": failures}

    def _update_protection(self, request: Request) -> Json:
        if request.protection_enabled is None:
            raise invalid("protectionEnabled is required.")
        seconds = protection_seconds(request.protection_enabled, request.expires_in_minutes)
        tasks, failures = self._find_tasks(at_most(10, "tasks", request.tasks))
        refusals = {task: self._cluster.protection.update(task, seconds) for task in tasks}
        return {
            "protectedTasks": [_protection(task) for task in tasks if not refusals[task]],
            "failures": failures + [{"arn": task.arn, "reason": refusals[task]} for task in tasks if refusals[task]],
        }

    def _find_service(self, name_or_arn: str) -> Scheduler | None:
        return self._cluster.services.get(name_or_arn.removeprefix(self._names.service_arn("")))

    def _service(self, name_or_arn: str) -> Scheduler:
        if service := self._find_service(name_or_arn):
            return service
        raise ApiError("ServiceNotFoundException", "Service not found.")

    def _definition(self, name_or_arn: str) -> tuple[Scheduler, int]:
        prefix = self._names.account.arn("ecs", "task-definition/")
        family, _, number = name_or_arn.removeprefix(prefix).partition(":")
        if service := self._cluster.services.get(family):
            for revision in range(len(service.revisions), 0, -1):
                if number in ("", str(revision)):
                    return service, revision
        raise ApiError("ClientException", "Unable to describe task definition.")

    def _find_tasks(self, ids_or_arns: Sequence[str]) -> tuple[list[Task], list[Json]]:
        found = {key: self._cluster.known_tasks.get(key.removeprefix(self._names.task_arn(""))) for key in ids_or_arns}
        failures = [self._missing(name, f"task/{self._names.cluster}") for name, task in found.items() if task is None]
        return [task for task in found.values() if task], failures

    def _missing(self, name: str, kind: str) -> Json:
        arn = name if name.startswith("arn:") else self._names.account.arn("ecs", f"{kind}/{name}")
        return {"arn": arn, "reason": "MISSING"}


def _protection(task: Task) -> Json:
    until = task.protected_until
    return without_none({"taskArn": task.arn, "protectionEnabled": until is not None, "expirationDate": until})
