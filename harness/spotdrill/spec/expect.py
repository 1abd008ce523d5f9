"""What a team expects beyond the built-in guarantees."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from spotdrill.spec.service import Provider
from spotdrill.spec.values import Command, Duration, Model, Pattern

Kind = Literal[
    "lost",
    "unfinished",
    "stranded",
    "abandoned-poll",
    "killed",
    "dead-lettered",
    "crashed",
    "out-of-order",
    "late",
    "gap",
    "downtime",
    "alarm",
    "handler-failed",
    "recovery",
    "forbidden",
    "repeated-effect",
    "overlap",
    "kept-polling",
    "late-release",
    "early-evidence",
    "duplicate",
    "lease-too-long",
]


def _one_or_by_service(limit: Any) -> WrapValidator:
    """Picks the form before validating, so that an error is about the form that was written."""

    def validate(value: Any, _: ValidatorFunctionWrapHandler) -> Any:
        form = dict[str, limit] if isinstance(value, dict) else limit | None
        return TypeAdapter(form).validate_python(value)

    return WrapValidator(validate)


Counts = Annotated[int | dict[str, int] | None, _one_or_by_service(NonNegativeInt)]
Durations = Annotated[Duration | dict[str, Duration] | None, _one_or_by_service(Duration)]
Providers = Annotated[Provider | dict[str, Provider] | None, _one_or_by_service(Provider)]

BY_SERVICE = ("min_running", "max_running", "max_downtime", "ends_on", "max_deployments")


class Rule(Model):
    """Something that must never happen."""

    log: Pattern | None = None
    """A pattern that no output line may match."""
    check: Command | None = None
    """A command that prints the ids which break the rule."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.log is None) == (self.check is None):
            raise ValueError("must have one kind of rule. Use `log` or `check`, and a list for several")
        return self


Rules = Annotated[
    tuple[Rule, ...],
    BeforeValidator(lambda rules: [rules] if isinstance(rules, dict) else rules, tuple[Rule, ...] | Rule),
]


class Expect(Model):
    never: Rules = ()
    """A rule or a list of them. Gives `forbidden`."""
    max_hidden: Duration = 20
    """How long a task that had notice may leave a message hidden. Gives `stranded`."""
    max_duplicates: int | None = Field(None, ge=0)
    """Repeats in one scenario."""
    max_delay: Duration | None = None
    """From a job's sending to its first result. Gives `late`."""
    max_gap: Duration | None = None
    """With no result, for each place in the cycle of `jobs.every`, or else for all jobs. Gives `gap`."""
    min_running: Counts = None
    """Tasks, by service. A bare number is about the main one. Gives `downtime`."""
    max_running: Counts = None
    """As `min_running`."""
    max_downtime: Durations = None
    """In all, with tasks desired and none running. By service, or bare for each. Gives `downtime`."""
    max_unserved: Duration | None = None
    """The same, for all the services on the jobs' queue together."""
    alarms: dict[str, Literal["fires", "quiet"]] = Field(default_factory=dict)
    """Whether each must reach ALARM or never. Gives `alarm`."""
    ends_on: Providers = None
    """Every task's provider at the end. By service, or bare for each. Gives `recovery`."""
    max_deployments: Counts = None
    """By service, or bare for each. Gives `recovery`."""
    min_posts: int | None = Field(None, ge=1)
    """To `${webhook.url}`. Gives `recovery`."""

    @property
    def is_timed(self) -> bool:
        return self.watches_services or bool(self.alarms) or (self.max_delay, self.max_gap) != (None, None)

    @property
    def watches_services(self) -> bool:
        return any(getattr(self, key) is not None for key in (*BY_SERVICE, "max_unserved"))
