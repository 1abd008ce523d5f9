"""An ECS service: a worker, and how its tasks are scheduled."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.health import Utilization, switch_is_default
from spotdrill.spec.scaling import MAX_TASKS as MAX_TASKS
from spotdrill.spec.scaling import Scaling
from spotdrill.spec.values import Duration, Model, Text, bare_value_is
from spotdrill.spec.worker import Worker

Provider = Literal["FARGATE", "FARGATE_SPOT"]


class CapacityProvider(Model):
    name: Provider
    """May stand alone."""
    weight: int = Field(1, ge=0, le=1000)
    """Its share of the tasks beyond the base."""
    base: int = Field(0, ge=0, le=100_000)
    """Tasks that it gets first."""

    _short_form = bare_value_is("name")


Strategy = tuple[CapacityProvider, ...]


def check_strategy(strategy: Strategy) -> Strategy:
    """Refuse what ECS refuses."""
    if not strategy:
        raise ValueError("is empty. Name FARGATE, FARGATE_SPOT or both")
    for index, provider in enumerate(strategy):
        if any(earlier.name == provider.name for earlier in strategy[:index]):
            raise FieldError((index, "name"), f"names {provider.name} a second time, which ECS refuses. Remove one")
        if provider.base and any(earlier.base for earlier in strategy[:index]):
            raise FieldError((index, "base"), "is a second base, but ECS allows a base on one provider. Remove one")
    if not any(provider.weight for provider in strategy):
        raise ValueError("has no weight above 0, which ECS refuses. Give one provider a weight of 1 or more")
    return strategy


class CircuitBreaker(Model):
    rollback: bool = False
    """Whether the last completed deployment returns."""
    threshold: int | None = Field(None, ge=1)
    """Failed tasks. By default half the desired count, within 3 to 200."""


class Service(Worker):
    queue: Text | None = None
    """Its `QUEUE_URL`. By default the jobs' queue."""
    consumer: bool = True
    """False if it never receives from a queue."""
    clock: Literal["harness", "real"] = "harness"
    """`real` forbids jumps while it runs."""
    desired_count: int = Field(1, ge=0, le=MAX_TASKS)
    """The first tasks start with no launch time."""
    capacity_providers: Annotated[Strategy, AfterValidator(check_strategy)] = (CapacityProvider(name="FARGATE_SPOT"),)
    """Its strategy."""
    launch_time: Duration = 30
    """Of each later task."""
    launch_jitter: Duration = 0
    """A launch takes up to this much longer, by the seed."""
    architecture: Literal["X86_64", "ARM64"] = "X86_64"
    """For events and cost only."""
    minimum_healthy_percent: int = Field(100, ge=0, le=100)
    """Rounds up."""
    maximum_percent: int = Field(200, ge=100)
    """Rounds down."""
    healthy_after: Duration = 40
    """When a task with no health check counts toward the minimum. The default is ECS's."""
    circuit_breaker: Annotated[CircuitBreaker | None, BeforeValidator(switch_is_default)] = None
    """`true`, or a mapping."""
    health_check_grace_period: Duration = 0
    """How long a new task's failed checks are disregarded."""
    zone_rebalancing: bool = False
    """Evens out zones that differ by two tasks or more."""
    scaling: Scaling | None = None
    """Application Auto Scaling."""
    utilization: Utilization = Field(default_factory=Utilization)
    """In percent of what the task reserves. A rehearsal cannot measure it."""

    @model_validator(mode="after")
    def _leaves_room_to_deploy(self) -> Self:
        if self.minimum_healthy_percent == self.maximum_percent:
            raise FieldError(
                ("maximum_percent",),
                "is 100 and so is minimum_healthy_percent, so no task could be replaced. Lower the minimum",
            )
        if self.zone_rebalancing and self.maximum_percent == 100:
            raise FieldError(("zone_rebalancing",), "needs a maximum_percent above 100. Raise that, or turn this off")
        return self
