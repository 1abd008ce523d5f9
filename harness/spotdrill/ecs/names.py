"""The ARNs and addresses of a cluster's parts."""

import uuid
from dataclasses import dataclass

from spotdrill.aws import Account
from spotdrill.ecs.task import Task


@dataclass(frozen=True, slots=True)
class Names:
    account: Account
    cluster: str

    @property
    def cluster_arn(self) -> str:
        return self.account.arn("ecs", f"cluster/{self.cluster}")

    def service_arn(self, service: str) -> str:
        return self.account.arn("ecs", f"service/{self.cluster}/{service}")

    def task_arn(self, task_id: str) -> str:
        return self.account.arn("ecs", f"task/{self.cluster}/{task_id}")

    def container_arn(self, task: Task) -> str:
        return self.account.arn("ecs", f"container/{self.cluster}/{task.id}/{uuid.UUID(task.id[::-1])}")

    def definition_arn(self, service: str, revision: int) -> str:
        return self.account.arn("ecs", f"task-definition/{service}:{revision}")

    def provider_arn(self, provider: str) -> str:
        return self.account.arn("ecs", f"capacity-provider/{provider}")


def docker_id(task: Task) -> str:
    return f"{task.id}-{int(task.id[:8], 16)}"


def subnet(task: Task) -> int:
    """The second byte of the task's address: one /16 to a zone."""
    return ord(task.zone[-1]) - ord("a")


def private_address(task: Task) -> str:
    return f"10.{subnet(task)}.{int(task.id[:2], 16)}.{4 + int(task.id[2:4], 16) % 250}"


def private_dns_name(task: Task) -> str:
    region = task.zone[:-1]
    domain = "ec2.internal" if region == "us-east-1" else f"{region}.compute.internal"
    return f"ip-{private_address(task).replace('.', '-')}.{domain}"


def mac_address(task: Task) -> str:
    return "0a:" + bytes.fromhex(task.id[:10]).hex(":")
