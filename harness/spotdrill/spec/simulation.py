"""What `spotdrill simulate` puts in the place of real workers and real luck. `spotdrill run` ignores it."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from spotdrill.awslang.timetable import check_expression, check_zone
from spotdrill.spec.values import Duration, Model, Text, between

_DECADE = 3650 * 86_400
Interval = Annotated[Duration, between(60, _DECADE, "spotdrill")]
Weight = Annotated[float, Field(ge=0, le=10**12)]


class Bursts(Model):
    """Jobs that arrive together: at random times, or on a schedule."""

    jobs: int = Field(ge=1, le=10**12)
    """How many."""
    over: Annotated[Duration, between(0, 86_400, "spotdrill")] = 0
    """How long they take to arrive."""
    every: Interval | None = None
    """The mean gap."""
    schedule: Annotated[Text, AfterValidator(check_expression)] | None = None
    """In place of `every`: such as `cron(...)`."""

    @model_validator(mode="after")
    def _has_one_timing(self) -> Self:
        if (self.every is None) == (self.schedule is None):
            raise ValueError("must say when they come. Give one of: every, schedule")
        return self


def _divides_the_day(shape: tuple[float, ...]) -> tuple[float, ...]:
    if not any(shape):
        raise ValueError("has no part above 0. Write it like [1, 1, 4, 2], for four parts of six hours")
    return shape


class Load(Model):
    """Work that flows into the jobs' queue."""

    jobs: float = Field(0, ge=0, le=10**12)
    """In each `per`, on average."""
    per: Annotated[Duration, between(0.001, _DECADE, "spotdrill")] = 60
    """The rate's unit."""
    job_time: Annotated[Duration, between(0.001, 43_200, "spotdrill")]
    """Of one job."""
    concurrency: int = Field(1, ge=1)
    """Jobs that one task works on at once."""
    daily: Annotated[tuple[Weight, ...], Field(max_length=288), AfterValidator(_divides_the_day)] = (1,)
    """Shares of the rate for equal parts of a day, such as `[1, 1, 4, 2]`."""
    bursts: tuple[Bursts, ...] = ()
    """Jobs that arrive together."""
    timezone: Annotated[Text, AfterValidator(check_zone)] = "UTC"
    """Of `daily` and the bursts."""


class Interruptions(Model):
    every: Interval
    """The mean life of one Spot task."""


class Droughts(Model):
    every: Interval
    """The mean gap."""
    duration: Interval = Field(alias="for")
    """The mean length."""
    reclaims: float = Field(1, ge=0, le=1)
    """The chance that each Spot task is taken as one begins."""


class Simulation(Model):
    load: Load | None = None
    """Work for the jobs' queue. By default from `jobs.every` and `jobs.max_duration`."""
    interruptions: Interruptions | None = None
    """At random."""
    droughts: Droughts | None = None
    """At random."""
    stop_time: Duration = 1
    """From the stop signal to a task's exit."""
