"""A task as DescribeTasks and ECS's events show it."""

import hashlib
import uuid
from collections.abc import Callable
from datetime import UTC, datetime

from spotdrill.aws import Json
from spotdrill.ecs import names
from spotdrill.ecs.task import Task
from spotdrill.spec.worker import Container


def iso_date(date: float) -> str:
    """ECS drops the trailing zeros of a fraction."""
    text = datetime.fromtimestamp(date, UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")
    return text.rstrip("0").rstrip(".") + "Z"


def image_of(name: str, container: Container) -> str:
    return container.image or f"{name}:latest"


def image_digest(task: Task) -> str:
    release = f"{image_of(task.service, task.spec)} {task.deployment.revision}"
    return "sha256:" + hashlib.sha256(release.encode()).hexdigest()


def without_none(shape: Json) -> Json:
    return {key: value for key, value in shape.items() if value is not None}


def describe_task(task: Task, arns: names.Names, write_date: Callable[[float], object] = float) -> Json:
    attachment = str(uuid.UUID(task.id))
    is_attached = "connectivityAt" in task.dates
    interface = {
        "subnetId": f"subnet-{names.subnet(task):017x}",
        "networkInterfaceId": f"eni-{task.id[:17]}",
        "macAddress": names.mac_address(task),
        "privateDnsName": names.private_dns_name(task),
        "privateIPv4Address": names.private_address(task),
    }
    container = {
        "containerArn": arns.container_arn(task),
        "taskArn": task.arn,
        "name": task.service,
        "image": image_of(task.service, task.spec),
        "imageDigest": image_digest(task) if task.launched else None,
        "runtimeId": names.docker_id(task) if task.launched else None,
        "lastStatus": "STOPPED" if task.exited else "RUNNING" if task.running else "PENDING",
        "exitCode": task.exit_code,
        "reason": "OutOfMemoryError: Container killed due to memory usage" if task.out_of_memory else None,
        "networkInterfaces": [{"attachmentId": attachment, "privateIpv4Address": names.private_address(task)}],
        "cpu": "0",
    }
    return without_none(
        {
            "attachments": [
                {
                    "id": attachment,
                    "type": "eni",
                    "status": "DELETED" if "stoppedAt" in task.dates else "ATTACHED" if is_attached else "PRECREATED",
                    "details": [{"name": name, "value": value} for name, value in interface.items()],
                }
            ],
            "attributes": [{"name": "ecs.cpu-architecture", "value": task.spec.architecture.lower()}],
            "availabilityZone": task.zone,
            "capacityProviderName": task.provider,
            "clusterArn": arns.cluster_arn,
            "connectivity": "CONNECTED" if is_attached else None,
            "containers": [without_none(container)],
            "cpu": str(task.spec.cpu),
            "desiredStatus": task.desired_status,
            "enableExecuteCommand": False,
            "ephemeralStorage": {"sizeInGiB": 20},
            "group": f"service:{task.service}",
            "healthStatus": task.health if task.spec.is_health_checked else None,
            "lastStatus": task.last_status,
            "launchType": "FARGATE",
            "memory": str(task.spec.memory),
            "overrides": {"containerOverrides": [{"name": task.service}]},
            "platformVersion": "1.4.0",
            "startedBy": task.deployment.id,
            "stopCode": task.stop_code,
            "stoppedReason": task.stopped_reason,
            "taskArn": task.arn,
            "taskDefinitionArn": arns.definition_arn(task.service, task.deployment.revision),
            "version": task.version,
            **{name: write_date(date) for name, date in task.dates.items()},
        }
    )
