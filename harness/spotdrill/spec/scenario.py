"""The scenario: what happens to a testbed."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.faults import Action, CallName, Victims
from spotdrill.spec.values import Duration, Model, Text

# Where the gateway can catch a task.
Point = Literal[
    "starting", "polling", "received", "working", "writing", "written", "deleting", "deleted", "extending", "releasing",
    "calling", "called",
]  # fmt: skip
CALL_POINTS = ("calling", "called")
# An arrival at a point is by a task that has had notice; else with a job that was received before; else fresh.
Phase = Literal["draining", "redelivered", "fresh"]
# Moments with no task to hold: every service has its tasks up; the last fault's victims have ended.
Moment = Literal["steady", "stopped"]
Need = Literal["queue", "stuck", "poison", "standard-queue", "spot", "retries", "simulate"]


class Step(Model):
    """With neither `at` nor `after`, a step follows the one before at once."""

    at: Literal[Point, Moment] | None = None
    """A point; or `steady`, when every service has its tasks; or `stopped`, when the last victims have ended."""
    when: Phase | None = None
    """Which arrivals count: those after notice, those with a job received before, or the rest."""
    call: CallName | None = None
    """At `calling` and `called`: `dynamodb`, `dynamodb:PutItem` or `dynamodb:PutItem/results`."""
    nth: int = Field(1, ge=1)
    """Which arrival."""
    service: Text | None = None
    """Whose tasks `at` watches. By default every consumer's."""
    after: Duration | None = None
    """A time from the step before. With neither this nor `at`, it follows at once."""
    before: Literal["poll-ends"] | None = None
    """Cuts `after` short, to just before the last victims' open poll runs out."""
    do: Action
    """One fault, alone or with its settings."""
    hold: Duration | None = None
    """Keeps the caught call waiting after the fault, for at most a third of stopTimeout or a lease."""
    optional: bool = False
    """If it never lands, the scenario is skipped, not inconclusive."""

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        if self.at is not None and self.after is not None:
            raise FieldError(("after",), "cannot stand beside `at`. Keep one of them")
        if self.before and self.after is None:
            raise FieldError(("before",), "cuts a wait short, and this step has none. Add `after`")
        if self.point is None and self.nth > 1:
            raise FieldError(("nth",), "counts arrivals at a point, and this step has none. Add `at`")
        if self.call and self.point not in CALL_POINTS:
            raise FieldError(("call",), "chooses among calls. Add `at: calling` or `at: called`")
        if self.hold and self.point in (None, "working"):
            raise FieldError(
                ("hold",), "keeps a call waiting, and this step catches none. Use a point such as `received`"
            )
        if self.point is None and self.when:
            raise FieldError(("when",), "chooses among arrivals at a point, and this step has none. Add `at`")
        if self.point is None and isinstance(self.do.fault, Victims) and self.do.fault.tasks == "this":
            raise FieldError(("do",), "aims at `this` task, but only a point gives one. Add `at`")
        return self

    @property
    def point(self) -> Point | None:
        return None if self.at is None or self.at == "steady" or self.at == "stopped" else self.at


class Scenario(Model):
    version: Literal[1] = 1
    """Of the format."""
    description: Text = ""
    """Shown by `spotdrill list`."""
    steps: tuple[Step, ...] = ()
    """Played in order."""
    duration: Duration | None = None
    """The least time on the clock. A run goes on until its steps are over and its jobs settled."""
    start: datetime | None = None
    """The clock's first date and time. With no offset, UTC. By default now."""
    needs: tuple[Need, ...] = ()
    """It is skipped without these. `retries` is a third receive."""

    @property
    def start_epoch(self) -> float | None:
        return self.start.replace(tzinfo=self.start.tzinfo or UTC).timestamp() if self.start else None
