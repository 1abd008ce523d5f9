"""Scale-in protection. It holds off scale-in and deployments."""

from collections.abc import Mapping

from spotdrill.aws import ApiError
from spotdrill.clock import Clock, Timer
from spotdrill.ecs.scheduler import Scheduler
from spotdrill.ecs.task import Task
from spotdrill.history.ecs_events import ProtectionChanged
from spotdrill.history.store import Recorder

_DEFAULT_MINUTES = 120
_MAX_MINUTES = 2880


def protection_seconds(enabled: bool, minutes: int | None) -> float:
    if minutes is not None and not 1 <= minutes <= _MAX_MINUTES:
        raise ApiError("InvalidParameterException", f"expiresInMinutes must be between 1 and {_MAX_MINUTES}.")
    return 60.0 * (minutes or _DEFAULT_MINUTES) if enabled else 0.0


class Protection:
    def __init__(self, services: Mapping[str, Scheduler], clock: Clock, recorder: Recorder) -> None:
        self._services = services
        self._clock = clock
        self._recorder = recorder
        self._expiries: dict[Task, Timer] = {}

    def update(self, task: Task, seconds: float) -> str | None:
        """Protect the task for `seconds`, or with 0 no longer. Returns ECS's reason if it refuses."""
        service = self._services[task.service]
        if seconds and task.desired_status == "STOPPED":
            return "TASK_STOPPING_OR_STOPPED"
        others = (other for other in service.tasks if other is not task and other.desired_status == "RUNNING")
        if seconds and sum(other.protected_until is not None for other in others) >= service.desired:
            return "DEPLOYMENT_BLOCKED"
        if expiry := self._expiries.pop(task, None):
            expiry.cancel()
        task.protected_until = self._clock.timestamp() + seconds if seconds else None
        if seconds:
            self._expiries[task] = self._clock.call_later(seconds, lambda: self.update(task, 0))
        if not task.exited:
            self._recorder.record(ProtectionChanged(self._clock.now(), task.name, seconds))
            service.reconcile()
        return None
