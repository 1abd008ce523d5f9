"""Why a fleet did not scale, and what a verdict on it cannot rest on."""

from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Record
from spotdrill.history.ecs_events import BLOCKED_EVERY, Obstacle, ServiceCounted
from spotdrill.history.event import Event
from spotdrill.spec.alarms import SERVICE_NAMESPACE, UTILIZATION_NAMESPACE, Watched
from spotdrill.spec.fleet import UTILIZATION_METRICS, consumers_of, metric_key, scaled_by
from spotdrill.spec.testbed import Testbed

TIMED_KINDS = {"late", "gap", "downtime", "alarm"}

OBSTACLES: dict[Obstacle, Cause] = {
    "actions-disabled": Cause(
        "actions-disabled",
        "the alarm that should scale the service has its actions disabled",
        "Set ActionsEnabled to true on the alarm.",
    ),
    "scaling-suspended": Cause(
        "scaling-suspended",
        "the scalable target has that kind of scaling suspended",
        "Clear the scalable target's SuspendedState.",
    ),
    "no-datapoints": Cause(
        "no-datapoints",
        "the alarm fires on missing data, but a step policy cannot act without a datapoint. "
        "This rests on `assume.step_needs_data`: teams report it, but AWS does not document it",
        "Have the alarm watch FILL(metric, 0), in place of treating missing data as breaching.",
    ),
}
INSIGHTS_OFF = Cause(
    "insights-off",
    "the cluster has Container Insights off, so its task counts are never published",
    "Set the cluster's containerInsights setting to enabled.",
)
_STANDBY = Cause(
    "standby",
    "Spot had no capacity, and a standby service took over",
    "Bound the time that neither runs with `expect.max_unserved`. To shorten it, have the standby's alarm fire sooner.",
)


def lacks_insights(testbed: Testbed, watched: Watched) -> bool:
    namespaces = (metric_key(testbed, metric).namespace for metric in watched.inputs.values())
    return not testbed.cluster.container_insights and SERVICE_NAMESPACE in namespaces


def why_too_few(record: Record, service: str, start: float, end: float) -> tuple[Cause, tuple[Event, ...]] | None:
    """What kept a service, or another on its queue, from growing between two times."""
    testbed = record.testbed
    peers = consumers_of(testbed, service)
    for event in record.scaling_blocks:
        if event.service in peers and event.adds_tasks and start - BLOCKED_EVERY <= event.t <= end:
            return OBSTACLES[event.obstacle], (event,)
    if any(lacks_insights(testbed, watched) for peer in peers for watched in scaled_by(testbed, peer)):
        return INSIGHTS_OFF, ()
    return None


def standby_took_over(record: Record, service: str, start: float, end: float) -> tuple[Cause, tuple[Event, ...]] | None:
    others = set(consumers_of(record.testbed, service)) - {service}
    counts = (event for event in record.events if isinstance(event, ServiceCounted)) if others else ()
    in_time = (count for count in counts if start <= count.t <= end)
    started = next((count for count in in_time if count.service in others and count.running), None)
    return (_STANDBY, (started,)) if started else None


def blind_spots(testbed: Testbed) -> Iterator[str]:
    """Scaling, and expected alarms, that turn on a utilization which the testbed does not state."""
    watchers = [watched for service in testbed.services for watched in scaled_by(testbed, service)]
    watchers += (testbed.alarms[name] for name in testbed.expect.alarms)
    keys = (metric_key(testbed, metric) for watched in watchers for metric in watched.inputs.values())
    for key in dict.fromkeys(key for key in keys if key.namespace == UTILIZATION_NAMESPACE):
        service, resource = dict(key.dimensions)["ServiceName"], UTILIZATION_METRICS[key.name]
        if getattr(testbed.services[service].utilization, resource) is None:
            yield (
                f"It turns on the {key.name} of {service}, which a rehearsal cannot measure. State it in percent, "
                f"as in `services: {{{service}: {{utilization: {{{resource}: {{busy: 90, idle: 2}}}}}}}}`."
            )


def could_scaling_break_a_pass(testbed: Testbed) -> bool:
    """More tasks never make a job late, so a pass with no scaling stands unless tasks could have been taken away."""
    could_shrink = any(
        service.scaling and (service.desired_count > service.scaling.min_capacity or service.scaling.scheduled)
        for service in testbed.services.values()
    )
    expect = testbed.expect
    return expect.is_timed and (could_shrink or expect.max_running is not None or bool(expect.alarms))
