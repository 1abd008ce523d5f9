"""The task metadata endpoint, v4 and v3, and the agent's task protection endpoint."""

import uuid
from typing import Any

import msgspec

from spotdrill.aws import ApiError, Json
from spotdrill.ecs import names
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.protection import protection_seconds
from spotdrill.ecs.stats import container_stats
from spotdrill.ecs.task import Task
from spotdrill.ecs.task_shape import image_digest, image_of, iso_date, without_none

_PROTECTION_PATH = "task-protection/v1/state"
_COMPASS = {"northeast": "ne", "northwest": "nw", "southeast": "se", "southwest": "sw"}


class _ProtectionRequest(msgspec.Struct, rename=lambda name: name.replace("_", ""), forbid_unknown_fields=True):
    protection_enabled: bool
    expires_in_minutes: int | None = None


def environment(task: Task, base_url: str) -> dict[str, str]:
    container = names.docker_id(task)
    return {
        "ECS_CONTAINER_METADATA_URI_V4": f"{base_url}/v4/{container}",
        "ECS_CONTAINER_METADATA_URI": f"{base_url}/v3/{container}",
        "ECS_AGENT_URI": f"{base_url}/api/{container}",
    }


def answer(cluster: Cluster, task: Task, method: str, path: str, body: bytes) -> tuple[int, Any]:
    """The status and the JSON value for a request from `task`."""
    root, _, below = path.partition("?")[0].strip("/").partition("/")
    container, _, resource = below.partition("/")
    if container != names.docker_id(task):
        return 404, f"Unable to get task arn from request: unable to get task Arn from v3 endpoint ID: {container}"
    if root == "api" and resource == _PROTECTION_PATH:
        return _protection(cluster, task, method, body)
    if root not in ("v3", "v4") or resource not in ("", "task", "stats", "task/stats"):
        return 404, "404 page not found"
    if method not in ("GET", "HEAD"):
        return 405, "Method Not Allowed"
    if resource.endswith("stats"):
        stats = container_stats(task, cluster.clock.timestamp(), with_rates=root == "v4")
        return 200, stats if resource == "stats" else {container: stats}
    return 200, (_task if resource else _container)(cluster, task, root == "v4")


def _statuses(task: Task) -> Json:
    # The agent has no DEACTIVATING or STOPPING: it goes straight from RUNNING to STOPPED.
    return {"DesiredStatus": task.desired_status, "KnownStatus": "STOPPED" if task.exited else "RUNNING"}


def _date(task: Task, name: str) -> str | None:
    return iso_date(task.dates[name]) if name in task.dates else None


def _zone_id(zone: str) -> str:
    area, *directions, number = zone[:-1].split("-")
    short = "".join(_COMPASS.get(word, word[:1]) for word in directions)
    return f"{area}{short}{number}-az{ord(zone[-1]) - ord('a') + 1}"


def _task(cluster: Cluster, task: Task, is_v4: bool) -> Json:
    shape = {
        "Cluster": cluster.names.cluster_arn,
        "TaskARN": task.arn,
        "Family": task.service,
        "Revision": str(task.deployment.revision),
        **_statuses(task),
        "Limits": {"CPU": task.spec.cpu / 1024, "Memory": task.spec.memory},
        "PullStartedAt": _date(task, "pullStartedAt"),
        "PullStoppedAt": _date(task, "pullStoppedAt"),
        "ExecutionStoppedAt": _date(task, "executionStoppedAt"),
        "AvailabilityZone": task.zone,
        "Containers": [_container(cluster, task, is_v4)],
    }
    if is_v4:
        shape |= {
            "ServiceName": task.service,
            "AvailabilityZoneID": _zone_id(task.zone) if "-" in task.zone else None,
            "LaunchType": "FARGATE",
            "ClockDrift": {
                "ClockErrorBound": 0.5,
                "ReferenceTimestamp": iso_date(int(cluster.clock.timestamp())),
                "ClockSynchronizationStatus": "SYNCHRONIZED",
            },
            "EphemeralStorageMetrics": {"Utilized": 0, "Reserved": 20_496},
        }
    return without_none(shape)


def _container(cluster: Cluster, task: Task, is_v4: bool) -> Json:
    network: Json = {"NetworkMode": "awsvpc", "IPv4Addresses": [names.private_address(task)]}
    shape = {
        "DockerId": names.docker_id(task),
        "Name": task.service,
        "DockerName": task.service,
        "Image": image_of(task.service, task.spec),
        "ImageID": image_digest(task),
        "Labels": {
            "com.amazonaws.ecs.cluster": cluster.names.cluster_arn,
            "com.amazonaws.ecs.container-name": task.service,
            "com.amazonaws.ecs.task-arn": task.arn,
            "com.amazonaws.ecs.task-definition-family": task.service,
            "com.amazonaws.ecs.task-definition-version": str(task.deployment.revision),
        },
        **_statuses(task),
        "ExitCode": task.exit_code,
        "Limits": {"CPU": 2},  # the shares of a container that sets none
        "CreatedAt": _date(task, "pullStoppedAt"),
        "StartedAt": _date(task, "pullStoppedAt"),
        "FinishedAt": _date(task, "executionStoppedAt"),
        "Type": "NORMAL",
        "Networks": [network],
    }
    if is_v4:
        host = names.private_dns_name(task)
        network |= {
            "AttachmentIndex": 0,
            "MACAddress": names.mac_address(task),
            "IPv4SubnetCIDRBlock": f"10.{names.subnet(task)}.0.0/16",
            "DomainNameServers": ["10.0.0.2"],
            "DomainNameSearchList": [host.partition(".")[2]],
            "PrivateDNSName": host,
            "SubnetGatewayIpv4Address": f"10.{names.subnet(task)}.0.1/16",
        }
        shape |= {
            "ContainerARN": cluster.names.container_arn(task),
            "LogDriver": "awslogs",
            "LogOptions": {
                "awslogs-group": f"/ecs/{task.service}",
                "awslogs-region": cluster.names.account.region,
                "awslogs-stream": f"ecs/{task.service}/{task.id}",
            },
            "Snapshotter": "overlayfs",
        }
    return without_none(shape)


def _protection(cluster: Cluster, task: Task, method: str, body: bytes) -> tuple[int, Any]:
    if method not in ("GET", "PUT"):
        return 405, "Method Not Allowed"
    if method == "PUT":
        try:
            fields = msgspec.json.decode(body, type=Json)
            # The agent is written in Go, whose decoder matches keys in any case.
            request = msgspec.convert({key.lower(): value for key, value in fields.items()}, _ProtectionRequest)
            seconds = protection_seconds(request.protection_enabled, request.expires_in_minutes)
        except (msgspec.DecodeError, UnicodeDecodeError, ApiError) as error:
            problem = {"Arn": task.arn, "Code": "InvalidParameterException", "Message": str(error)}
            return 400, {"requestID": str(uuid.UUID(task.id)), "error": problem}
        if reason := cluster.protection.update(task, seconds):
            return 200, {"failure": {"Arn": task.arn, "Detail": None, "Reason": reason}}
    until = task.protected_until
    expiry = None if until is None else iso_date(int(until))
    return 200, {"protection": {"ExpirationDate": expiry, "ProtectionEnabled": until is not None, "TaskArn": task.arn}}
