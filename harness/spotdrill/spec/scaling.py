"""Step scaling of a service, in Application Auto Scaling's terms."""

import itertools
import math
from typing import Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.values import Duration, Model, Text

MAX_TASKS = 5000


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
    alarm: Text
    steps: tuple[Step, ...] = Field(min_length=1, max_length=20)
    adjustment_type: Literal["ChangeInCapacity", "PercentChangeInCapacity", "ExactCapacity"] = "ChangeInCapacity"
    min_adjustment_magnitude: int = Field(1, ge=1)  # of a percentage
    cooldown: Duration = 300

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


class Scaling(Model):
    min_capacity: int = Field(ge=0, le=MAX_TASKS)
    max_capacity: int = Field(ge=0, le=MAX_TASKS)
    policies: tuple[Policy, ...] = ()

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_capacity > self.max_capacity:
            raise FieldError(("max_capacity",), "is below min_capacity. Raise it")
        return self

    def within(self, count: int) -> int:
        return min(max(count, self.min_capacity), self.max_capacity)
