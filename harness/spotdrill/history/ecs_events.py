"""Events of the fake ECS, its alarms and its scaling."""

from typing import Literal

from spotdrill.history.event import Event

AlarmState = Literal["OK", "ALARM", "INSUFFICIENT_DATA"]
RolloutState = Literal["IN_PROGRESS", "COMPLETED", "FAILED"]
BLOCKED_EVERY = 3600

Obstacle = Literal["actions-disabled", "scaling-suspended", "no-datapoints"]


class TaskChanged(Event, frozen=True):
    """ECS Task State Change."""

    task: str
    service: str
    last_status: str
    desired_status: str
    provider: str
    zone: str
    revision: int = 1  # of its task definition
    stop_code: str | None = None
    reason: str | None = None
    exit_code: int | None = None


class ServiceActed(Event, frozen=True):
    """ECS Service Action."""

    service: str
    name: str  # such as SERVICE_TASK_PLACEMENT_FAILURE
    message: str

    def told(self) -> str:
        return f"ECS: {self.message}"


class DeploymentChanged(Event, frozen=True):
    """ECS Deployment State Change."""

    service: str
    deployment: str
    state: RolloutState
    reason: str

    def told(self) -> str:
        return f"{self.service}: {self.reason}"


class ServiceCounted(Event, frozen=True):
    """A count changed. A task is running from the start of its processes to their exit."""

    service: str
    running: int
    desired: int

    def told(self) -> str:
        return f"{self.service} has {self.running} running of {self.desired} desired"


class DroughtBegan(Event, frozen=True):
    zones: tuple[str, ...]
    seconds: float | None = None  # None: it never ends


class DroughtEnded(Event, frozen=True):
    zones: tuple[str, ...]


class ProtectionChanged(Event, frozen=True):
    task: str
    seconds: float  # 0: no longer protected


class AlarmChanged(Event, frozen=True):
    alarm: str
    state: AlarmState
    reason: str

    def told(self) -> str:
        return f"alarm {self.alarm} is {self.state}. {self.reason}"


class Scaled(Event, frozen=True):
    """A scaling policy changed a desired count."""

    service: str
    alarm: str
    value: float
    before: int
    after: int

    def told(self) -> str:
        return f"alarm {self.alarm}, at {self.value:g}, scales {self.service} from {self.before} to {self.after}"


class ScalingBlocked(Event, frozen=True):
    """A policy or a scheduled action was due to act, and could not. While that lasts, it is recorded each hour."""

    service: str
    by: str  # the alarm or the scheduled action
    obstacle: Obstacle
    adds_tasks: bool = True  # or else it could only have removed some

    def told(self) -> str:
        why = {
            "actions-disabled": "its actions are disabled",
            "scaling-suspended": "that kind of scaling is suspended",
            "no-datapoints": "it has no datapoint by which to choose a step",
        }
        return f"{self.by} does not scale {self.service}: {why[self.obstacle]}"


class RangeChanged(Event, frozen=True):
    """A scheduled action or a call changed a service's scaling range."""

    service: str
    by: str
    min_capacity: int
    max_capacity: int

    def told(self) -> str:
        return f"{self.by} sets the range of {self.service} to {self.min_capacity}-{self.max_capacity} tasks"


class HealthChanged(Event, frozen=True):
    task: str
    status: Literal["HEALTHY", "UNHEALTHY"]

    def told(self) -> str:
        return f"{self.task} is {self.status}"


class CheckDisregarded(Event, frozen=True):
    """A health check that was written for an image never passed in a process, so it is no longer run."""

    service: str
    detail: str  # how it last failed

    def told(self) -> str:
        return f"The health check of {self.service} never passed outside its image, and was disregarded. {self.detail}"


class Restarted(Event, frozen=True):
    """A restart policy started a container again. ECS sees one task, but each run has its own name in the history."""

    task: str
    successor: str

    def told(self) -> str:
        return f"{self.task} is restarted in place, and goes on as {self.successor}"
