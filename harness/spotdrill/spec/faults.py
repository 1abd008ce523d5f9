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
    service: Text | None = None
    zone: Text | None = None
    provider: Provider | None = None

    _short_form = bare_value_is("tasks", str | int)

    @property
    def is_filtered(self) -> bool:
        return any((self.service, self.zone, self.provider))


class Interrupt(Victims):
    """The Spot event, DesiredStatus STOPPED, the stop signal, then SIGKILL at stopTimeout."""

    lead: Duration | None = None  # of metadata over signal; by default `assume.metadata_lead`


class DesiredStopped(Victims):
    """An interruption whose signal comes well after the metadata has flipped."""

    lead: Duration = 10


class Kill(Victims):
    """SIGKILL, with no notice."""


class Freeze(Victims):
    """Every process of the task stands still."""

    duration: Duration = Field(alias="for")


class Drought(Model):
    """No Spot task can launch."""

    duration: Duration | None = Field(None, alias="for")  # by default it never ends
    zones: tuple[Text, ...] | None = None  # by default all


class Deploy(Model):
    """A forced deployment, which may bring a new release."""

    service: Text | None = None
    command: Command | None = None
    image: Text | None = None
    capacity_providers: Annotated[Strategy, AfterValidator(check_strategy)] | None = None
    env: Environment = Field(default_factory=dict)


class Scale(Model):
    service: Text | None = None
    to: int = Field(ge=0, le=MAX_TASKS)

    _short_form = bare_value_is("to", int)


class Redeliver(Model):
    """A standard queue delivers the latest message once more, even if it was deleted."""


class WriteError(Victims):
    """The next result writes fail."""

    count: int = Field(1, ge=1)
    status: Literal[400, 500] = 500  # SDKs retry a 500, and not a 400


SqsErrorKind = Literal["throttle", "500", "delay", "reply-lost", "partial-batch"]


class SqsError(Victims):
    """The next SQS calls go wrong."""

    kind: Annotated[SqsErrorKind, BeforeValidator(str)] = "500"
    on: Literal["any", "receive", "delete", "visibility", "send"] = "any"
    count: int = Field(1, ge=1)
    delay: Duration = 1

    _short_form = bare_value_is("kind", str | int)


CallErrorKind = Literal["refused", "partial", "late", "reply-lost"]


class CallError(Victims):
    """One call to any service goes wrong. A refusal also meets each retry of that call."""

    call: CallName
    kind: CallErrorKind = "refused"
    nth: int = Field(1, ge=1)
    delay: Duration = 3  # of a late reply, to a call that has applied

    _short_form = bare_value_is("call")


class DependencyDown(Model):
    """Tasks cannot reach a dependency, and lose the connections that they had to it. It keeps its data."""

    name: Text
    duration: Duration = Field(30, alias="for")

    _short_form = bare_value_is("name")


class EcsError(Model):
    """The automation's next calls to ECS are refused."""

    on: Text = "UpdateService"
    code: Text = "ClientException"  # one that SDKs do not retry
    count: int = Field(1, ge=1)


class Send(Model):
    """Not a fault: sends jobs now. A scenario that has one sends none at its start."""

    count: int | None = Field(None, ge=1, le=MAX_JOBS)  # by default `jobs.count`
    kind: Literal["healthy", "poison", "stuck"] = "healthy"

    _short_form = bare_value_is("count", int)


class Action(Model):
    """The table of faults. A step's `do` sets one of them."""

    interrupt: Interrupt | None = None
    kill: Kill | None = None
    desired_stopped: DesiredStopped | None = Field(None, alias="desired-stopped")
    freeze: Freeze | None = None
    drought: Drought | None = None
    deploy: Deploy | None = None
    scale: Scale | None = None
    redeliver: Redeliver | None = None
    write_error: WriteError | None = Field(None, alias="write-error")
    sqs_error: SqsError | None = Field(None, alias="sqs-error")
    call_error: CallError | None = Field(None, alias="call-error")
    dependency_down: DependencyDown | None = Field(None, alias="dependency-down")
    ecs_error: EcsError | None = Field(None, alias="ecs-error")
    send: Send | None = None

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
