"""Behaviour that AWS does not document, as settings. docs/ecs.md explains each."""

from typing import Annotated, Literal

from pydantic import Field

from spotdrill.spec.service import Provider
from spotdrill.spec.values import Duration, Model, between

# A retry that took no time would let a drought spin without the clock ever moving.
Pause = Annotated[Duration, between(0.1, 86_400, "spotdrill")]


class Assumptions(Model):
    metadata_lead: Duration = 0  # how long DesiredStatus reads STOPPED before the signal
    stale_delete_applies: bool = False  # whether a superseded receipt handle still deletes
    lapsed_handle_hides: bool = True  # whether the handle of a lapsed or released receive can hide its message again
    abandoned_poll_counts: bool = True  # whether a receive that nobody read uses up a delivery

    spot_stop_code: Literal["SpotInterruption", "TerminationNotice"] = "SpotInterruption"
    protection_stops_reclaim: bool = False
    deprovision_time: Duration = 25  # from the last process's exit to STOPPED

    weight_rounding: Literal["nearest", "spot", "on-demand"] = "nearest"  # who gets the odd task; a tie goes to Spot
    base_needs_weight: bool = False  # whether a provider of weight 0 loses its base
    launch_first: Provider = "FARGATE"  # when there is no room to launch every missing task
    scale_in_stops: Literal["newest", "oldest"] = "newest"

    placement_failure_after: Pause = 15  # from a placement that finds no capacity to its event
    retry_first: Pause = 30
    retry_factor: float = Field(2, ge=1, le=100)
    retry_longest: Pause = 480  # between placements that find no capacity

    deployment_stops_early: bool = True  # whether old tasks stop, down to the minimum, before new ones are healthy
    drought_trips_breaker: bool = False

    first_sample_at: Annotated[Duration, between(1, 60, "spotdrill")] = 30  # metrics and alarms follow each minute
    alarm_extra_periods: int = Field(2, ge=0, le=100)  # how far past its evaluation periods an alarm looks for data
    step_needs_data: bool = True  # whether a step policy fails when its alarm has no datapoint

    tracking_out_after: int = Field(3, ge=1, le=60)  # minutes above the target before target tracking scales out
    tracking_in_after: int = Field(15, ge=1, le=60)  # minutes below `tracking_in_below` before it scales in
    tracking_in_below: float = Field(0.9, gt=0, le=1)  # as a share of the target
