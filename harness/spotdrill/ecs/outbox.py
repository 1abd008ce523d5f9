"""All that leaves the scheduler: history, EventBridge events, and calls to the runner."""

import functools
import random
import uuid
from collections import deque
from collections.abc import Callable

from spotdrill.aws import Json
from spotdrill.clock import Clock
from spotdrill.ecs.names import Names
from spotdrill.ecs.task import Deployment, Status, Task
from spotdrill.ecs.task_shape import describe_task, iso_date
from spotdrill.history.ecs_events import DeploymentChanged, ServiceActed, TaskChanged
from spotdrill.history.store import Recorder

_EVENT_TYPES = {
    "SERVICE_TASK_PLACEMENT_FAILURE": "ERROR",
    "SERVICE_DEPLOYMENT_FAILED": "ERROR",
    "SERVICE_TASK_START_IMPAIRED": "WARN",
}


class Outbox:
    """Runners and listeners may call straight back into the cluster, so they are called only between its decisions."""

    def __init__(self, names: Names, clock: Clock, recorder: Recorder, rng: random.Random) -> None:
        self.record = recorder.record
        self.listeners: list[Callable[[Json], object]] = []
        self._names = names
        self._clock = clock
        self._ids = random.Random(rng.random())  # its own, so that listening changes no other draw
        self._calls: deque[Callable[[], object]] = deque()
        self._is_flushing = False

    def defer(self, call: Callable[[], object]) -> None:
        self._calls.append(call)

    def flush(self) -> None:
        if self._is_flushing:
            return
        self._is_flushing = True
        try:
            while self._calls:
                self._calls.popleft()()
        finally:
            self._is_flushing = False

    def record_task(self, task: Task, status: Status) -> None:
        self.record(
            TaskChanged(
                self._clock.now(),
                task.name,
                task.service,
                status,
                task.desired_status,
                task.provider,
                task.zone,
                task.deployment.revision,
                task.stop_code,
                task.stopped_reason,
                task.exit_code,
            )
        )

    def task_changed(self, task: Task) -> None:
        self.record_task(task, task.last_status)
        if self.listeners and task.last_status != "DELETED":
            detail = describe_task(task, self._names, iso_date) | {"updatedAt": iso_date(self._clock.timestamp())}
            self._publish("ECS Task State Change", task.arn, detail)

    def service_acted(self, service: str, name: str, message: str) -> None:
        self.record(ServiceActed(self._clock.now(), service, name, message))
        if self.listeners:
            detail = _named(name) | {
                "clusterArn": self._names.cluster_arn,
                "createdAt": iso_date(self._clock.timestamp()),
            }
            if name == "SERVICE_TASK_PLACEMENT_FAILURE":
                detail["capacityProviderArns"] = [self._names.provider_arn("FARGATE_SPOT")]
                detail["reason"] = "RESOURCE:FARGATE"
            self._publish("ECS Service Action", self._names.service_arn(service), detail)

    def deployment_changed(self, service: str, deployment: Deployment) -> None:
        self.record(DeploymentChanged(self._clock.now(), service, deployment.id, deployment.state, deployment.reason))
        if self.listeners:
            detail = _named(f"SERVICE_DEPLOYMENT_{deployment.state}") | {
                "deploymentId": deployment.id,
                "updatedAt": iso_date(deployment.updated_at),
                "reason": deployment.reason,
            }
            self._publish("ECS Deployment State Change", self._names.service_arn(service), detail)

    def _publish(self, detail_type: str, resource: str, detail: Json) -> None:
        envelope = {
            "version": "0",
            "id": str(uuid.UUID(int=self._ids.getrandbits(128))),
            "detail-type": detail_type,
            "source": "aws.ecs",
            "account": self._names.account.id,
            "time": iso_date(int(self._clock.timestamp())),
            "region": self._names.account.region,
            "resources": [resource],
            "detail": detail,
        }
        self._calls.extend(functools.partial(listener, envelope) for listener in self.listeners)


def _named(event_name: str) -> Json:
    return {"eventType": _EVENT_TYPES.get(event_name, "INFO"), "eventName": event_name}
