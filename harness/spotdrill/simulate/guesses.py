"""The assumptions that a simulation rested on, and other values that AWS might have for them."""

from typing import Any, NamedTuple

from spotdrill.history import ecs_events
from spotdrill.simulate.simulation import Simulation
from spotdrill.spec.values import format_duration

_SAMPLES_TO_AN_EVENT = 3  # what each costs to simulate, roughly
_QUICK_EVENTS = 5000


class Guesses(NamedTuple):
    others: list[tuple[str, Any]]  # an assumption, and a value that it did not have
    are_quick: bool  # to try. It goes by the work done, not by the time taken, so that a seed gives one result


def guesses_in(simulation: Simulation) -> Guesses:
    testbed, assume, events = simulation.testbed, simulation.testbed.assume, simulation.events
    kinds = set(map(type, events))
    scalings = [service.scaling for service in testbed.services.values() if service.scaling]
    strategies = [service.capacity_providers for service in testbed.services.values()]

    def around(seconds: float) -> list[str]:
        return [format_duration(min(max(seconds * factor, 0.1), 86_400)) for factor in (0.5, 2)]

    values: dict[str, list[Any]] = {}
    if any(isinstance(event, ecs_events.ServiceActed) and "PLACEMENT" in event.name for event in events):
        values |= {"retry_first": around(assume.retry_first), "retry_longest": around(assume.retry_longest)}
        if not testbed.automation.is_empty:
            values["placement_failure_after"] = around(assume.placement_failure_after)
        if any(service.circuit_breaker for service in testbed.services.values()):
            values["drought_trips_breaker"] = [True, False]
    if any(sum(provider.weight > 0 for provider in strategy) > 1 for strategy in strategies):
        values["weight_rounding"] = ["spot", "on-demand"]
    if any(provider.base and not provider.weight for strategy in strategies for provider in strategy):
        values["base_needs_weight"] = [True, False]
    if ecs_events.DeploymentChanged in kinds:
        values["deployment_stops_early"] = [True, False]
    if simulation.monitoring.alarms:
        values |= {"first_sample_at": [1, 60], "alarm_extra_periods": [0]}
    if any(scaling.tracking for scaling in scalings):
        values |= {"tracking_out_after": [1, 5], "tracking_in_after": [30], "tracking_in_below": [0.7]}
    if any(isinstance(event, ecs_events.ScalingBlocked) and event.obstacle == "no-datapoints" for event in events):
        values["step_needs_data"] = [False]
    others = [(name, value) for name in values for value in values[name] if value != getattr(assume, name)]
    samples = len(simulation.monitoring.alarms) * simulation.clock.now() / 60
    work = len(events) + samples / _SAMPLES_TO_AN_EVENT
    return Guesses(others, work <= _QUICK_EVENTS and not testbed.automation.functions)
