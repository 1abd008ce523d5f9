"""Behaviour that AWS does not document, as settings."""

from typing import Annotated, Literal

from pydantic import Field

from spotdrill.spec.service import Provider
from spotdrill.spec.values import Duration, Model, between

# A retry that took no time would let a drought spin without the clock ever moving.
Pause = Annotated[Duration, between(0.1, 86_400, "spotdrill")]


class Assumptions(Model):
    metadata_lead: Duration = 0
    """How long `DesiredStatus` reads STOPPED before the signal."""
    stale_delete_applies: bool = False
    """Whether a superseded receipt handle still deletes."""
    lapsed_handle_hides: bool = True
    """Whether a lapsed or released handle can hide a standard queue's message again."""
    abandoned_poll_counts: bool = True
    """Whether a receive that nobody read uses up a delivery."""

    spot_stop_code: Literal["SpotInterruption", "TerminationNotice"] = "SpotInterruption"
    """Older documentation shows `TerminationNotice`."""
    protection_stops_reclaim: bool = False
    """Whether `interrupt` spares a protected task."""
    deprovision_time: Duration = 25
    """From the last process's exit to STOPPED."""

    weight_rounding: Literal["nearest", "spot", "on-demand"] = "nearest"
    """Who gets the odd task. A tie goes to Spot."""
    base_needs_weight: bool = False
    """Whether a provider of weight 0 loses its base."""
    launch_first: Provider = "FARGATE"
    """When there is no room for every missing task."""
    scale_in_stops: Literal["newest", "oldest"] = "newest"
    """Which task, once split and spread are equal."""

    placement_failure_after: Pause = 15
    """From a placement that finds no capacity to its event."""
    retry_first: Pause = 30
    """The first pause after a failed placement or start."""
    retry_factor: float = Field(2, ge=1, le=100)
    """How each pause grows."""
    retry_longest: Pause = 480
    """The longest pause between placements."""

    deployment_stops_early: bool = True
    """Whether old tasks stop, down to the minimum, before new ones are healthy."""
    drought_trips_breaker: bool = False
    """Whether a failed placement counts toward the circuit breaker."""

    first_sample_at: Annotated[Duration, between(1, 60, "spotdrill")] = 30
    """When in each minute metrics are sampled."""
    alarm_extra_periods: int = Field(2, ge=0, le=100)
    """How far past its evaluation periods an alarm looks for data."""
    step_needs_data: bool = True
    """Whether a step policy fails when its alarm has no datapoint, as teams report."""

    tracking_out_after: int = Field(3, ge=1, le=60)
    """Minutes above the target before target tracking scales out."""
    tracking_in_after: int = Field(15, ge=1, le=60)
    """Minutes below `tracking_in_below` before it scales in."""
    tracking_in_below: float = Field(0.9, gt=0, le=1)
    """A share of the target."""
