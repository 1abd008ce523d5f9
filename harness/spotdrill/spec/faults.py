"""Faults are small values. The driver acts on them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spotdrill.errors import suggest
from spotdrill.spec.jobs import MAX_JOBS
from spotdrill.spec.service import MAX_TASKS, Provider, Strategy, check_strategy
from spotdrill.spec.values import Command, Duration, Model, Text, bare_value_is, matching
from spotdrill.spec.worker import Environment


def _as_victims(value: Any) -> Any:
    if value in ("this", "all") or (type(value) is int and value > 0):
        return value
    raise ValueError(f"is {value!r}. Use `this`, `all` or a number of tasks")


_NOT_A_CALL = "is {!r}. Write a call like dynamodb, dynamodb:PutItem or dynamodb:PutItem/results"
CallName = Annotated[str, matching(r"[a-z0-9_.-]+(:\w+(/[\w.-]+)?)?", _NOT_A_CALL)]


def is_call(wanted: str, name: str) -> bool:
    """A scenario may name a whole service, one of its actions, or that action on one table, bucket or queue."""
    return name == wanted or name.startswith((f"{wanted}:", f"{wanted}/"))


class Victims(Model):
    """By default: the task at the point; else all that the filters match; else any one of the main service."""

    tasks: Annotated[Literal["this", "all"] | int, BeforeValidator(_as_victims)] | None = None
    """`this`, `all` or a number. May stand alone."""
    service: Text | None = None
    """Only that service's tasks."""
    zone: Text | None = None
    """Only that zone's."""
    provider: Provider | None = None
    """Only that provider's."""

    _short_form = bare_value_is("tasks", str | int)

    @property
    def is_filtered(self) -> bool:
        return any((self.service, self.zone, self.provider))


class Interrupt(Victims):
    """The Spot event, DesiredStatus STOPPED, the stop signal, then SIGKILL at stopTimeout."""

    lead: Duration | None = None
    """Of the metadata over the signal. By default `assume.metadata_lead`."""


class DesiredStopped(Victims):
    """An interruption whose signal comes well after the metadata has flipped."""

    lead: Duration = 10
    """Of the metadata over the signal."""


class Kill(Victims):
    """SIGKILL, with no notice."""


class Freeze(Victims):
    """Every process of the task stands still."""

    duration: Duration = Field(alias="for")
    """How long."""


class Drought(Model):
    """No Spot task can launch."""

    duration: Duration | None = Field(None, alias="for")
    """By default for good."""
    zones: tuple[Text, ...] | None = None
    """By default all."""


class Deploy(Model):
    """A forced deployment, which may bring a new release."""

    service: Text | None = None
    """By default the main one."""
    command: Command | None = None
    """The new revision's."""
    image: Text | None = None
    """The new revision's."""
    capacity_providers: Annotated[Strategy, AfterValidator(check_strategy)] | None = None
    """A new strategy."""
    env: Environment = Field(default_factory=dict)
    """The new revision's."""


class Scale(Model):
    service: Text | None = None
    """By default the main one."""
    to: int = Field(ge=0, le=MAX_TASKS)
    """May stand alone."""

    _short_form = bare_value_is("to", int)


class Redeliver(Model):
    """A standard queue delivers the latest message once more, even if it was deleted."""


class WriteError(Victims):
    """The next result writes fail."""

    count: int = Field(1, ge=1)
    """How many."""
    status: Literal[400, 500] = 500
    """SDKs retry only a 500."""


SqsErrorKind = Literal["throttle", "500", "delay", "reply-lost", "partial-batch"]


class SqsError(Victims):
    """The next SQS calls go wrong."""

    kind: Annotated[SqsErrorKind, BeforeValidator(str)] = "500"
    """May stand alone."""
    on: Literal["any", "receive", "delete", "visibility", "send"] = "any"
    """Which calls."""
    count: int = Field(1, ge=1)
    """How many."""
    delay: Duration = 1
    """For that kind."""

    _short_form = bare_value_is("kind", str | int)


CallErrorKind = Literal["refused", "partial", "late", "reply-lost"]


class CallError(Victims):
    """One call to any service goes wrong. A refusal also meets each retry of that call."""

    call: CallName
    """As a step's `call`. May stand alone."""
    kind: CallErrorKind = "refused"
    """As in the learned scenarios."""
    nth: int = Field(1, ge=1)
    """Which such call."""
    delay: Duration = 3
    """Of a late reply."""

    _short_form = bare_value_is("call")


class DependencyDown(Model):
    """Tasks cannot reach a dependency, and lose the connections that they had to it. It keeps its data."""

    name: Text
    """May stand alone."""
    duration: Duration = Field(30, alias="for")
    """How long."""

    _short_form = bare_value_is("name")


class EcsError(Model):
    """The automation's next calls to ECS are refused."""

    on: Text = "UpdateService"
    """The action."""
    code: Text = "ClientException"
    """The error. SDKs do not retry the default."""
    count: int = Field(1, ge=1)
    """How many."""


class Send(Model):
    """Not a fault: sends jobs now. A scenario that has one sends none at its start."""

    count: int | None = Field(None, ge=1, le=MAX_JOBS)
    """By default `jobs.count`. May stand alone."""
    kind: Literal["healthy", "poison", "stuck"] = "healthy"
    """Which body."""

    _short_form = bare_value_is("count", int)


class Action(Model):
    """The table of faults. A step's `do` sets one of them."""

    interrupt: Interrupt | None = None
    """The Spot event, `DesiredStatus` STOPPED, SIGTERM, then SIGKILL at stopTimeout."""
    kill: Kill | None = None
    """SIGKILL, with no notice."""
    desired_stopped: DesiredStopped | None = Field(None, alias="desired-stopped")
    """An interruption whose signal comes well after the metadata."""
    freeze: Freeze | None = None
    """Every process of the task stands still."""
    drought: Drought | None = None
    """No Spot task can launch."""
    deploy: Deploy | None = None
    """A forced deployment, which may bring a new revision."""
    scale: Scale | None = None
    """A new desired count."""
    redeliver: Redeliver | None = None
    """A standard queue delivers its latest message again, even if it was deleted."""
    write_error: WriteError | None = Field(None, alias="write-error")
    """The next result writes fail."""
    sqs_error: SqsError | None = Field(None, alias="sqs-error")
    """The next SQS calls go wrong."""
    call_error: CallError | None = Field(None, alias="call-error")
    """One call to any service goes wrong."""
    dependency_down: DependencyDown | None = Field(None, alias="dependency-down")
    """Tasks' connections to a dependency drop. It keeps its data."""
    ecs_error: EcsError | None = Field(None, alias="ecs-error")
    """The handlers' next calls to ECS are refused."""
    send: Send | None = None
    """Not a fault: sends jobs now, and none at the start."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name_has_defaults(cls, data: Any) -> Any:
        if isinstance(data, str):
            names = [field.alias or name for name, field in cls.model_fields.items()]
            if data not in names:
                raise ValueError(f"is {data!r}, which is not a fault. {suggest(data, names)}")
            return {data: {}}
        if isinstance(data, dict):
            return {name: {} if settings is None else settings for name, settings in data.items()}
        return data

    @model_validator(mode="after")
    def _is_one_fault(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("must name one fault. Give each a step of its own")
        return self

    @property
    def name(self) -> str:
        return next(iter(self.model_fields_set)).replace("_", "-")

    @property
    def fault(self) -> Model:
        fault: Model = getattr(self, next(iter(self.model_fields_set)))
        return fault
