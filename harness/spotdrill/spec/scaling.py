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
    upper: float | None = Field(None, allow_inf_nan=False)
    adjustment: int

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
    state: Literal["ALARM", "OK", "INSUFFICIENT_DATA"] = "ALARM"  # it acts while the alarm is in this state
    name: Text | None = None  # for the API; by default the alarm's
    steps: tuple[Step, ...] = Field(min_length=1, max_length=20)
    adjustment_type: Literal["ChangeInCapacity", "PercentChangeInCapacity", "ExactCapacity"] = "ChangeInCapacity"
    min_adjustment_magnitude: int = Field(1, ge=1)  # of a percentage
    cooldown: Duration = 300
    aggregation: Literal["Average", "Minimum", "Maximum"] | None = None  # of the alarm's points; by default the newest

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
    target: float = Field(gt=0, allow_inf_nan=False)
    scale_out_cooldown: Duration = 300
    scale_in_cooldown: Duration = 300
    disable_scale_in: bool = False


class ScheduledAction(Model):
    name: Text | None = None
    schedule: Annotated[Text, AfterValidator(check_expression)]
    timezone: Annotated[Text, AfterValidator(check_zone)] = "UTC"
    start: datetime | None = None  # it does not run before this, nor after `end`. With no offset, these are UTC
    end: datetime | None = None
    min_capacity: int | None = Field(None, ge=0, le=MAX_TASKS)
    max_capacity: int | None = Field(None, ge=0, le=MAX_TASKS)

    @model_validator(mode="after")
    def _sets_a_range(self) -> Self:
        if self.min_capacity is None and self.max_capacity is None:
            raise ValueError("changes nothing. Give it min_capacity, max_capacity or both")
        if self.max_capacity is not None and (self.min_capacity or 0) > self.max_capacity:
            raise FieldError(("max_capacity",), "is below min_capacity. Raise it")
        return self


class Scaling(Model):
    min_capacity: int = Field(ge=0, le=MAX_TASKS)
    max_capacity: int = Field(ge=0, le=MAX_TASKS)
    policies: tuple[Policy, ...] = ()
    tracking: tuple[Tracking, ...] = ()
    scheduled: tuple[ScheduledAction, ...] = ()
    suspended: tuple[Suspension, ...] = ()

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_capacity > self.max_capacity:
            raise FieldError(("max_capacity",), "is below min_capacity. Raise it")
        return self

    def within(self, count: int) -> int:
        return min(max(count, self.min_capacity), self.max_capacity)
