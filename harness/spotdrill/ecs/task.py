"""A task, and the deployment that it belongs to."""

from dataclasses import dataclass, field
from typing import Literal

from spotdrill.clock import Timer
from spotdrill.history.ecs_events import RolloutState
from spotdrill.spec.service import Provider, Service

Status = Literal[
    "PROVISIONING",
    "PENDING",
    "ACTIVATING",
    "RUNNING",
    "DEACTIVATING",
    "STOPPING",
    "DEPROVISIONING",
    "STOPPED",
    "DELETED",
]
Health = Literal["UNKNOWN", "HEALTHY", "UNHEALTHY"]
StopCode = Literal[
    "TaskFailedToStart",
    "EssentialContainerExited",
    "UserInitiated",
    "ServiceSchedulerInitiated",
    "SpotInterruption",
    "TerminationNotice",
]


@dataclass(eq=False, slots=True)
class Deployment:
    id: str
    spec: Service
    revision: int  # of the task definition
    created_at: float  # dates are seconds since 1970
    updated_at: float
    state: RolloutState = "IN_PROGRESS"
    reason: str = ""
    failed_tasks: int = 0


@dataclass(eq=False, slots=True)
class Task:
    name: str
    number: int  # counts up within its service
    service: str
    deployment: Deployment
    provider: Provider
    zone: str
    id: str
    arn: str
    last_status: Status = "PROVISIONING"
    desired_status: Literal["RUNNING", "STOPPED"] = "RUNNING"
    version: int = 0
    dates: dict[str, float] = field(default_factory=dict)  # by their names in DescribeTasks
    launched: bool = False  # handed to the runner
    running: bool = False  # its processes have started and not exited
    exited: bool = False
    healthy: bool = False  # counts toward minimumHealthyPercent
    health: Health = "UNKNOWN"  # by its health checks
    restarted_at: float | None = None  # a date
    protected_until: float | None = None  # a date
    stop_code: StopCode | None = None
    stopped_reason: str | None = None
    exit_code: int | None = None
    out_of_memory: bool = False
    next_step: Timer | None = None

    @property
    def spec(self) -> Service:
        return self.deployment.spec
