"""What `spotdrill simulate` puts in the place of real workers and real luck. `spotdrill run` ignores it."""

from typing import Annotated

from pydantic import Field

from spotdrill.spec.values import Duration, Model, between

_DECADE = 3650 * 86_400
Interval = Annotated[Duration, between(60, _DECADE, "spotdrill")]


class Load(Model):
    """Work that flows evenly into the jobs' queue."""

    jobs: float = Field(ge=0, allow_inf_nan=False)
    per: Annotated[Duration, between(0.001, _DECADE, "spotdrill")] = 60
    job_time: Annotated[Duration, between(0.001, 43_200, "spotdrill")]
    concurrency: int = Field(1, ge=1)  # jobs that one task works on at once


class Interruptions(Model):
    every: Interval  # the mean life of one Spot task


class Droughts(Model):
    every: Interval  # the mean time from the end of one to the start of the next
    duration: Interval = Field(alias="for")  # their mean length
    reclaims: float = Field(1, ge=0, le=1)  # the chance that each running Spot task is taken as one begins


class Simulation(Model):
    load: Load | None = None
    interruptions: Interruptions | None = None
    droughts: Droughts | None = None
    stop_time: Duration = 1  # from the stop signal to a task's exit
