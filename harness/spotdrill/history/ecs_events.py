"""Events of the fake ECS, its alarms and its scaling."""

from typing import Literal

from spotdrill.history.event import Event

AlarmState = Literal["OK", "ALARM", "INSUFFICIENT_DATA"]
RolloutState = Literal["IN_PROGRESS", "COMPLETED", "FAILED"]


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
