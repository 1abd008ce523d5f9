"""A task's health, from the results of its containers' checks."""

from spotdrill.ecs.task import Health
from spotdrill.spec.health import HealthTiming
from spotdrill.spec.service import Service


class ContainerHealth:
    def __init__(self, timing: HealthTiming) -> None:
        self.status: Health = "UNKNOWN"
        self.has_passed = False
        self._timing = timing
        self._failures = 0

    def record(self, passed: bool, age: float) -> None:
        """In the start period, failures count only once a check has passed."""
        if passed:
            self.status, self.has_passed, self._failures = "HEALTHY", True, 0
        elif self.has_passed or age >= self._timing.start_period:
            self._failures += 1
            if self._failures >= self._timing.retries:
                self.status = "UNHEALTHY"


class TaskHealth:
    def __init__(self, spec: Service) -> None:
        self.containers = {name: ContainerHealth(each.health_timing) for name, each in spec.checked_containers.items()}

    @property
    def status(self) -> Health:
        statuses = {container.status for container in self.containers.values()}
        return "UNHEALTHY" if "UNHEALTHY" in statuses else "UNKNOWN" if "UNKNOWN" in statuses else "HEALTHY"


def time_to_replace(spec: Service) -> float:
    """The longest from a task's first failing check to its end. It is 0 with no check, as nothing would come of it."""
    timings = [container.health_timing for container in spec.checked_containers.values()]
    checks = max(((timing.interval + timing.timeout) * (timing.retries + 1) for timing in timings), default=0)
    return checks and spec.health_check_grace_period + checks + spec.launch_time + spec.stop_timeout
