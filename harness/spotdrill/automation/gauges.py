"""The metrics that AWS publishes each minute for a queue and for a service."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Protocol

from spotdrill.automation.metrics import Gauge, Sample, reading
from spotdrill.automation.scaling import Scalable
from spotdrill.spec.alarms import Metric
from spotdrill.spec.fleet import QUEUE_METRICS, SERVICE_METRICS, UTILIZATION_METRICS, MetricKey, metric_key, queue_names
from spotdrill.spec.health import Share
from spotdrill.spec.testbed import Testbed

_TOTALS = ("sent", "received", "deleted")


class Depths(Protocol):
    """A queue. It also has each other attribute that QUEUE_METRICS names."""

    @property
    def in_flight(self) -> float: ...


def gauges(
    testbed: Testbed,
    services: Mapping[str, Scalable],
    queues: Mapping[str, Depths],
    busy_share: Callable[[str], float] | None,
) -> Iterator[tuple[MetricKey, Gauge]]:
    """`busy_share` says how busy a queue's consumers are, from 0 to 1. By default one message keeps a task busy."""
    consumed = {
        name: queue.sqs_name
        for name, service in testbed.services.items()
        if service.consumer and (queue := testbed.queue_of(service))
    }

    def one_message_each(queue: str) -> float:
        tasks = sum(services[name].running for name in consumed if consumed[name] == queue)
        return min(queues[queue].in_flight / tasks, 1)

    def utilization(service: str, share: Share) -> Sample | None:
        if not services[service].running:
            return None
        busy = (busy_share or one_message_each)(consumed[service]) if service in consumed else 0
        return reading(share.idle + (share.busy - share.idle) * busy)

    for queue_name in queue_names(testbed):
        for name, attribute in QUEUE_METRICS.items():
            read = partial(_depth, queues, queue_name, attribute)
            key = metric_key(testbed, Metric(name=name, queue=queue_name))
            yield key, _growth(read) if attribute in _TOTALS else read
    for service, spec in testbed.services.items():
        for name, attribute in SERVICE_METRICS.items() if testbed.cluster.container_insights else ():
            yield metric_key(testbed, Metric(name=name, service=service)), partial(_count, services[service], attribute)
        for name, attribute in UTILIZATION_METRICS.items():
            if share := getattr(spec.utilization, attribute):
                yield metric_key(testbed, Metric(name=name, service=service)), partial(utilization, service, share)


def _depth(queues: Mapping[str, Depths], name: str, attribute: str) -> Sample | None:
    return reading(getattr(queues[name], attribute)) if name in queues else None


def _count(service: Scalable, attribute: str) -> Sample | None:
    # Container Insights sends nothing for a service with no running task.
    return reading(getattr(service, attribute)) if service.running else None


def _growth(read_total: Gauge) -> Gauge:
    """What a total gained since the last sample. SQS counts each message as a sample of 1."""
    before = 0.0

    def read() -> Sample | None:
        nonlocal before
        if (now := read_total()) is None:
            return None
        gain, before = now.total - before, now.total
        return Sample.of(1, gain) if gain > 0 else reading(0)

    return read
