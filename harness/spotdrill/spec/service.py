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
    weight: int = Field(1, ge=0, le=1000)
    base: int = Field(0, ge=0, le=100_000)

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
    threshold: int | None = Field(None, ge=1)  # failed tasks; by default half the desired count, within 3 to 200


class Service(Worker):
    queue: Text | None = None  # its QUEUE_URL; by default the queue that the jobs go to
    consumer: bool = True  # false for a service that never receives from a queue
    clock: Literal["harness", "real"] = "harness"  # `real` forbids jumps while it runs
    desired_count: int = Field(1, ge=0, le=MAX_TASKS)
    capacity_providers: Annotated[Strategy, AfterValidator(check_strategy)] = (CapacityProvider(name="FARGATE_SPOT"),)
    launch_time: Duration = 30
    launch_jitter: Duration = 0  # each launch takes up to this much longer, drawn from the seed
    architecture: Literal["X86_64", "ARM64"] = "X86_64"
    minimum_healthy_percent: int = Field(100, ge=0, le=100)
    maximum_percent: int = Field(200, ge=100)
    healthy_after: Duration = 40  # until a new task counts toward the minimum; this is ECS's with no health check
    circuit_breaker: Annotated[CircuitBreaker | None, BeforeValidator(switch_is_default)] = None
    health_check_grace_period: Duration = 0
    zone_rebalancing: bool = False
    scaling: Scaling | None = None
    utilization: Utilization = Field(default_factory=Utilization)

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
