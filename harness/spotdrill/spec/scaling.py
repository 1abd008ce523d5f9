"""The scaling of a service, in Application Auto Scaling's terms."""

import itertools
import math
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from spotdrill.awslang.timetable import check_expression, check_zone
from spotdrill.errors import FieldError
from spotdrill.spec.alarms import Watched
from spotdrill.spec.values import Duration, Model, Text

MAX_TASKS = 5000

Suspension = Literal["scale-in", "scale-out", "scheduled"]


class Step(Model):
    """The bounds are offsets from the alarm's threshold."""

    lower: float | None = Field(None, allow_inf_nan=False)
    """An offset from the alarm's threshold."""
    upper: float | None = Field(None, allow_inf_nan=False)
    """Likewise."""
    adjustment: int
    """As `adjustment_type` says."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("has no bound. Add `lower: 0` for above the threshold, or `upper: 0` for below it")
        if self.bounds[0] >= self.bounds[1]:
            raise FieldError(("upper",), "is not above `lower`. Raise it")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.lower is None else self.lower, math.inf if self.upper is None else self.upper


class Policy(Model):
    """A step policy."""

    alarm: Text
    """Its name."""
    state: Literal["ALARM", "OK", "INSUFFICIENT_DATA"] = "ALARM"
    """It acts each minute in this state."""
    name: Text | None = None
    """For the API. By default the alarm's."""
    steps: tuple[Step, ...] = Field(min_length=1, max_length=20)
    """Each has one bound or both."""
    adjustment_type: Literal["ChangeInCapacity", "PercentChangeInCapacity", "ExactCapacity"] = "ChangeInCapacity"
    """A percentage rounds toward zero."""
    min_adjustment_magnitude: int = Field(1, ge=1)
    """The least that a percentage moves."""
    cooldown: Duration = 300
    """After it acts."""
    aggregation: Literal["Average", "Minimum", "Maximum"] | None = None
    """Of the alarm's datapoints. By default the newest counts."""

    @model_validator(mode="after")
    def _has_steps_that_aws_accepts(self) -> Self:
        ordered = sorted(enumerate(self.steps), key=lambda entry: entry[1].bounds)
        for (_, before), (index, step) in itertools.pairwise(ordered):
            if before.bounds[1] != step.bounds[0]:
                fault = "leaves a gap after" if before.bounds[1] < step.bounds[0] else "overlaps"
                raise FieldError(("steps", index), f"{fault} the step below it, which AWS refuses. Make them meet")
        (first, lowest), (last, highest) = ordered[0], ordered[-1]
        if -math.inf < lowest.bounds[0] < 0:
            raise FieldError(("steps", first, "lower"), "is negative, so AWS needs a step open below it. Remove it")
        if 0 < highest.bounds[1] < math.inf:
            raise FieldError(("steps", last, "upper"), "is positive, so AWS needs a step open above it. Remove it")
        for index, step in ordered:
            if self.adjustment_type == "ExactCapacity" and step.adjustment < 0:
                raise FieldError(("steps", index, "adjustment"), "is a capacity, so it cannot be negative. Raise it")
        return self


class Tracking(Watched):
    """A target tracking policy."""

    name: Text | None = None
    """For the API."""
    target: float = Field(gt=0, allow_inf_nan=False)
    """The value to hold."""
    scale_out_cooldown: Duration = 300
    """After it adds tasks."""
    scale_in_cooldown: Duration = 300
    """After it removes them."""
    disable_scale_in: bool = False
    """It only adds."""


class ScheduledAction(Model):
    name: Text | None = None
    """For the API."""
    schedule: Annotated[Text, AfterValidator(check_expression)]
    """`cron(...)`, `rate(...)` or `at(...)`."""
    timezone: Annotated[Text, AfterValidator(check_zone)] = "UTC"
    """Of the schedule."""
    start: datetime | None = None
    """It does not run before this. With no offset, UTC."""
    end: datetime | None = None
    """Nor after this."""
    min_capacity: int | None = Field(None, ge=0, le=MAX_TASKS)
    """The new minimum."""
    max_capacity: int | None = Field(None, ge=0, le=MAX_TASKS)
    """The new maximum."""

    @model_validator(mode="after")
    def _sets_a_range(self) -> Self:
        if self.min_capacity is None and self.max_capacity is None:
            raise ValueError("changes nothing. Give it min_capacity, max_capacity or both")
        if self.max_capacity is not None and (self.min_capacity or 0) > self.max_capacity:
            raise FieldError(("max_capacity",), "is below min_capacity. Raise it")
        return self


class Scaling(Model):
    min_capacity: int = Field(ge=0, le=MAX_TASKS)
    """The fewest tasks."""
    max_capacity: int = Field(ge=0, le=MAX_TASKS)
    """The most."""
    policies: tuple[Policy, ...] = ()
    """Step policies."""
    tracking: tuple[Tracking, ...] = ()
    """Target tracking policies."""
    scheduled: tuple[ScheduledAction, ...] = ()
    """Scheduled actions."""
    suspended: tuple[Suspension, ...] = ()
    """The kinds that do not act."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_capacity > self.max_capacity:
            raise FieldError(("max_capacity",), "is below min_capacity. Raise it")
        return self

    def within(self, count: int) -> int:
        return min(max(count, self.min_capacity), self.max_capacity)
