"""The parameters of the ECS API, checked as ECS checks them."""

import base64
from collections.abc import Collection, Sequence
from typing import Annotated, Literal, TypeVar

import msgspec

from spotdrill.aws import ApiError, Json
from spotdrill.spec.service import MAX_TASKS, CapacityProvider, CircuitBreaker, Service, Strategy, check_strategy

T = TypeVar("T")


class _Members(msgspec.Struct, rename="camel", frozen=True):
    """Members that make no difference here, such as networkConfiguration, are accepted and ignored."""


class StrategyItem(_Members, frozen=True):
    capacity_provider: str
    weight: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 0
    base: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0


class Breaker(_Members, frozen=True):
    enable: bool
    rollback: bool


class DeploymentConfiguration(_Members, frozen=True):
    deployment_circuit_breaker: Breaker | None = None
    maximum_percent: Annotated[int, msgspec.Meta(ge=100)] | None = None
    minimum_healthy_percent: Annotated[int, msgspec.Meta(ge=0, le=100)] | None = None

    def applied_to(self, settings: Service) -> Service:
        low, high, breaker = self.minimum_healthy_percent, self.maximum_percent, self.deployment_circuit_breaker
        low = settings.minimum_healthy_percent if low is None else low
        high = high or settings.maximum_percent
        if low == high:
            raise invalid("Both maximumPercent and minimumHealthyPercent cannot be 100 as this will block deployments.")
        changes: Json = {"minimum_healthy_percent": low, "maximum_percent": high}
        if breaker is not None:
            changes["circuit_breaker"] = CircuitBreaker(rollback=breaker.rollback) if breaker.enable else None
        return settings.model_copy(update=changes)


class Request(_Members, frozen=True):
    """The members of every action that is served. Each action reads its own."""

    cluster: str | None = None
    clusters: list[str] = []
    capacity_providers: list[str] = []
    default_capacity_provider_strategy: list[StrategyItem] = []
    service: str = ""
    services: list[str] = []
    service_name: str | None = None
    desired_count: Annotated[int, msgspec.Meta(ge=0, le=MAX_TASKS)] | None = None
    task_definition: str | None = None
    capacity_provider_strategy: list[StrategyItem] | None = None
    deployment_configuration: DeploymentConfiguration = DeploymentConfiguration()
    force_new_deployment: bool = False
    availability_zone_rebalancing: Literal["ENABLED", "DISABLED"] | None = None
    task: str = ""
    tasks: list[str] = []
    family: str | None = None
    started_by: str | None = None
    container_instance: str | None = None
    desired_status: Literal["RUNNING", "PENDING", "STOPPED"] = "RUNNING"
    launch_type: str = "FARGATE"
    scheduling_strategy: str = "REPLICA"
    reason: str = "Task stopped by user"
    protection_enabled: bool | None = None
    expires_in_minutes: int | None = None
    max_results: Annotated[int, msgspec.Meta(ge=1, le=100)] | None = None
    next_token: str | None = None


def invalid(message: str) -> ApiError:
    return ApiError("InvalidParameterException", message)


def read_request(params: Json) -> Request:
    try:
        return msgspec.convert({key: value for key, value in params.items() if value is not None}, Request)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}.") from None


def at_most(limit: int, name: str, values: Sequence[T]) -> Sequence[T]:
    if not values:
        raise invalid(f"{name.capitalize()} cannot be empty.")
    if len(values) > limit:
        raise invalid(f"{name} can have at most {limit} items.")
    return values


def read_strategy(items: Sequence[StrategyItem], associated: Collection[str]) -> Strategy:
    if any(item.capacity_provider not in associated for item in items):
        raise invalid(
            "The specified capacity provider strategy cannot contain a capacity provider that is not associated "
            "with the cluster. Associate the capacity provider with the cluster or specify a valid capacity provider "
            "and try again."
        )
    providers = ({"name": item.capacity_provider, "weight": item.weight, "base": item.base} for item in items)
    try:
        return check_strategy(tuple(map(CapacityProvider.model_validate, providers)))
    except ValueError as error:
        raise invalid(f"The capacity provider strategy is not valid: it {error}.") from None


def page(request: Request, key: str, arns: Collection[str], usual_size: int) -> Json:
    """The token is the last ARN given, so that a list which changes between pages loses nothing that stays."""
    try:
        after = base64.b64decode(request.next_token or "", validate=True).decode()
    except ValueError:
        after = "?"
    if after and not after.startswith("arn:"):
        raise invalid("Invalid token.")
    rest = sorted(arn for arn in arns if arn > after)
    size = request.max_results or usual_size
    more = {"nextToken": base64.b64encode(rest[size - 1].encode()).decode()} if len(rest) > size else {}
    return {key: rest[:size], **more}
