"""A service and its task definitions as the ECS API shows them."""

import uuid

from spotdrill.aws import Json
from spotdrill.ecs.names import Names
from spotdrill.ecs.scheduler import Scheduler
from spotdrill.ecs.task import Deployment
from spotdrill.ecs.task_shape import image_of, without_none
from spotdrill.spec.service import Strategy
from spotdrill.spec.worker import MAIN_CONTAINER, Container


def describe_strategy(strategy: Strategy) -> list[Json]:
    return [{"capacityProvider": item.name, "weight": item.weight, "base": item.base} for item in strategy]


def describe_service(service: Scheduler, names: Names) -> Json:
    settings, breaker = service.settings, service.settings.circuit_breaker
    return {
        "serviceArn": names.service_arn(service.name),
        "serviceName": service.name,
        "clusterArn": names.cluster_arn,
        "status": "ACTIVE",
        "desiredCount": service.desired,
        "runningCount": service.running,
        "pendingCount": service.pending,
        **_release(service, service.primary, names),
        "deploymentConfiguration": {
            "deploymentCircuitBreaker": {"enable": bool(breaker), "rollback": bool(breaker and breaker.rollback)},
            "maximumPercent": settings.maximum_percent,
            "minimumHealthyPercent": settings.minimum_healthy_percent,
        },
        "deployments": [_describe_deployment(service, deployment, names) for deployment in service.deployments],
        "events": [
            {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{date} {message}")), "createdAt": date, "message": message}
            for date, message in service.messages
        ],
        "createdAt": service.created_at,
        "schedulingStrategy": "REPLICA",
        "deploymentController": {"type": "ECS"},
        "availabilityZoneRebalancing": "ENABLED" if settings.zone_rebalancing else "DISABLED",
        "healthCheckGracePeriodSeconds": round(settings.health_check_grace_period),
        "enableECSManagedTags": False,
        "enableExecuteCommand": False,
        "propagateTags": "NONE",
        **{key: [] for key in ("loadBalancers", "serviceRegistries", "placementConstraints", "placementStrategy")},
    }


def _release(service: Scheduler, deployment: Deployment, names: Names) -> Json:
    return {
        "taskDefinition": names.definition_arn(service.name, deployment.revision),
        "capacityProviderStrategy": describe_strategy(deployment.spec.capacity_providers),
        "platformVersion": "1.4.0",
        "platformFamily": "Linux",
    }


def _describe_deployment(service: Scheduler, deployment: Deployment, names: Names) -> Json:
    tasks = [task for task in service.tasks if task.deployment is deployment]
    running, wanted = sum(task.running for task in tasks), sum(task.desired_status == "RUNNING" for task in tasks)
    is_primary = deployment is service.primary
    return {
        "id": deployment.id,
        "status": "PRIMARY" if is_primary else "ACTIVE" if wanted else "DRAINING",
        "desiredCount": service.desired if is_primary else wanted,
        "runningCount": running,
        "pendingCount": len(tasks) - running,
        "failedTasks": deployment.failed_tasks,
        "createdAt": deployment.created_at,
        "updatedAt": deployment.updated_at,
        "rolloutState": deployment.state,
        "rolloutStateReason": deployment.reason,
        **_release(service, deployment, names),
    }


def describe_definition(service: Scheduler, revision: int, names: Names) -> Json:
    spec = service.revisions[revision - 1]

    def named(container: str) -> str:
        return service.name if container == MAIN_CONTAINER else container

    def describe(name: str, container: Container) -> Json:
        # A secret's value is never shown, here or on AWS.
        secrets = [
            {"name": key, "valueFrom": names.account.arn("ssm", f"parameter/{key}")} for key in container.secrets
        ]
        return without_none(
            {
                "name": name,
                "image": image_of(name, container),
                "essential": container.essential,
                "entryPoint": container.entry_point and list(container.entry_point),
                "command": container.command and list(container.command),
                "environment": [{"name": key, "value": value} for key, value in container.env.items()],
                "secrets": secrets,
                "dependsOn": [{"containerName": named(of), "condition": on} for of, on in container.depends_on.items()],
                "stopTimeout": round(spec.stop_timeout),
                "linuxParameters": {"initProcessEnabled": container.init},
            }
        )

    return {
        "taskDefinitionArn": names.definition_arn(service.name, revision),
        "family": service.name,
        "revision": revision,
        "status": "ACTIVE",
        "containerDefinitions": [describe(named(name), container) for name, container in spec.containers.items()],
        "networkMode": "awsvpc",
        "compatibilities": ["EC2", "FARGATE"],
        "requiresCompatibilities": ["FARGATE"],
        "runtimePlatform": {"cpuArchitecture": spec.architecture, "operatingSystemFamily": "LINUX"},
        "cpu": str(spec.cpu),
        "memory": str(spec.memory),
    }
