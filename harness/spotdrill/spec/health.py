"""How ECS watches over a container: its health check, its restart policy, and the utilization that it reports."""

from typing import Annotated, Any

from pydantic import Field

from spotdrill.spec.values import Duration, Model, between


def switch_is_default(value: Any) -> Any:
    """For a section that may be written as `true`, to take its defaults, or as `false`."""
    return ({} if value else None) if isinstance(value, bool) else value


class HealthTiming(Model):
    interval: Annotated[Duration, between(5, 300, "ECS")] = 30
    timeout: Annotated[Duration, between(2, 60, "ECS")] = 5
    retries: int = Field(3, ge=1, le=10)
    start_period: Annotated[Duration, between(0, 300, "ECS")] = 0


class RestartPolicy(Model):
    attempt_period: Annotated[Duration, between(60, 1800, "ECS")] = 300  # a container that ran for less stays down
    ignored_exit_codes: tuple[int, ...] = Field((), max_length=50)

    def restarts(self, exit_code: int, ran_for: float) -> bool:
        return ran_for >= self.attempt_period and exit_code not in self.ignored_exit_codes


class Share(Model):
    """In percent of what the task reserves."""

    busy: float = Field(ge=0, le=1000)  # while it works on as many jobs as it can take
    idle: float = Field(0, ge=0, le=1000)


class Utilization(Model):
    """A rehearsal cannot measure these, since it skips time and runs on other hardware."""

    cpu: Share | None = None
    memory: Share | None = None
