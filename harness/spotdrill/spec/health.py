"""How ECS watches over a container: its health check, its restart policy, and the utilization that it reports."""

from typing import Annotated, Any

from pydantic import Field

from spotdrill.spec.values import Duration, Model, between


def switch_is_default(value: Any) -> Any:
    """For a section that may be written as `true`, to take its defaults, or as `false`."""
    return ({} if value else None) if isinstance(value, bool) else value


class HealthTiming(Model):
    interval: Annotated[Duration, between(5, 300, "ECS")] = 30
    """Also the wait for the first."""
    timeout: Annotated[Duration, between(2, 60, "ECS")] = 5
    """For one check."""
    retries: int = Field(3, ge=1, le=10)
    """Failures in a row that make it unhealthy."""
    start_period: Annotated[Duration, between(0, 300, "ECS")] = 0
    """Failures in it do not count until a check has passed."""


class RestartPolicy(Model):
    attempt_period: Annotated[Duration, between(60, 1800, "ECS")] = 300
    """A container that ran for less stays down."""
    ignored_exit_codes: tuple[int, ...] = Field((), max_length=50)
    """So does one that exits with these."""

    def restarts(self, exit_code: int, ran_for: float) -> bool:
        return ran_for >= self.attempt_period and exit_code not in self.ignored_exit_codes


class Share(Model):
    """In percent of what the task reserves."""

    busy: float = Field(ge=0, le=1000)
    """With all the jobs that it can take."""
    idle: float = Field(0, ge=0, le=1000)
    """With none."""


class Utilization(Model):
    """A rehearsal cannot measure these, since it skips time and runs on other hardware."""

    cpu: Share | None = None
    """For `CPUUtilization`."""
    memory: Share | None = None
    """For `MemoryUtilization`."""
