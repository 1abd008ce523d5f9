"""Where a testbed's alarms, scaling and expectations meet its services and queues."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from spotdrill.errors import FieldError, suggest
from spotdrill.spec.alarms import QUEUE_NAMESPACE, SERVICE_NAMESPACE, UTILIZATION_NAMESPACE, Metric, Watched
from spotdrill.spec.expect import BY_SERVICE
from spotdrill.spec.testbed import Testbed

# The metrics that spotdrill publishes, each with the attribute of a queue or a service that it samples.
QUEUE_METRICS = {
    "ApproximateNumberOfMessagesVisible": "visible",
    "ApproximateNumberOfMessagesNotVisible": "in_flight",
    "ApproximateNumberOfMessagesDelayed": "delayed",
    "ApproximateAgeOfOldestMessage": "oldest_age",
    "NumberOfMessagesSent": "sent",
    "NumberOfMessagesReceived": "received",
    "NumberOfMessagesDeleted": "deleted",
}
SERVICE_METRICS = {"RunningTaskCount": "running", "DesiredTaskCount": "desired", "PendingTaskCount": "pending"}
UTILIZATION_METRICS = {"CPUUtilization": "cpu", "MemoryUtilization": "memory"}  # attributes of its `utilization`

_Path = tuple[str | int, ...]


class MetricKey(NamedTuple):
    namespace: str
    name: str
    dimensions: tuple[tuple[str, str], ...] = ()  # sorted

    @classmethod
    def of(cls, namespace: str, name: str, dimensions: dict[str, str]) -> "MetricKey":
        return cls(namespace, name, tuple(sorted(dimensions.items())))


def metric_key(testbed: Testbed, metric: Metric) -> MetricKey:
    if metric.service is not None:
        dimensions = {"ClusterName": testbed.cluster.name, "ServiceName": metric.service}
        namespace = UTILIZATION_NAMESPACE if metric.name in UTILIZATION_METRICS else SERVICE_NAMESPACE
        return MetricKey.of(namespace, metric.name, dimensions)
    if metric.queue is not None:
        queue = testbed.find_queue(metric.queue)
        return MetricKey.of(QUEUE_NAMESPACE, metric.name, {"QueueName": queue.sqs_name if queue else metric.queue})
    return MetricKey.of(metric.namespace or "", metric.name, metric.dimensions)


def queue_names(testbed: Testbed) -> list[str]:
    """As SQS knows them, dead-letter queues included."""
    names = (name for queue in testbed.queues.values() for name in (queue.sqs_name, queue.dead_letter_name))
    return list(dict.fromkeys(name for name in names if name))


def alarm_horizon(testbed: Testbed) -> float:
    """How long after a fault the alarms that `expect` names may take to show it. Stopping sooner proves nothing."""
    alarms = (testbed.alarms[name] for name in testbed.expect.alarms)
    extra = testbed.assume.alarm_extra_periods
    return max((alarm.period * (alarm.evaluation_periods + extra) + 60 for alarm in alarms), default=0)


def consumers_of(testbed: Testbed, name: str) -> list[str]:
    """A service, and those that take from the same queue."""
    service = testbed.services[name]
    if not testbed.consumes(service):
        return [name]
    queue = testbed.queue_of(service)
    return [peer for peer, spec in testbed.services.items() if spec.consumer and testbed.queue_of(spec) is queue]


def scaled_by(testbed: Testbed, service: str) -> list[Watched]:
    scaling = testbed.services[service].scaling
    return [*(testbed.alarms[policy.alarm] for policy in scaling.policies), *scaling.tracking] if scaling else []


def watchers(testbed: Testbed) -> Iterator[tuple[_Path, Watched]]:
    """Each alarm and target tracking policy, with its place in the file."""
    yield from ((("alarms", name), alarm) for name, alarm in testbed.alarms.items())
    for name, service in testbed.services.items():
        for index, policy in enumerate(service.scaling.tracking if service.scaling else ()):
            yield ("services", name, "scaling", "tracking", index), policy


def check_fleet(testbed: Testbed) -> None:
    """Raises FieldError at a name that refers to nothing."""
    for path, watched in watchers(testbed):
        for metric_id, metric in watched.inputs.items():
            _check_metric(testbed, (*path, *(("metric",) if watched.metric else ("metrics", metric_id))), metric)
    for name, service in testbed.services.items():
        for index, policy in enumerate(service.scaling.policies if service.scaling else ()):
            _check(("services", name, "scaling", "policies", index, "alarm"), policy.alarm, "an alarm", testbed.alarms)
    expect = testbed.expect
    for name in expect.alarms:
        _check(("expect", "alarms", name), name, "an alarm", testbed.alarms)
    for key in BY_SERVICE:
        for name in limits if isinstance(limits := getattr(expect, key), dict) else ():
            _check(("expect", key, name), name, "a service", testbed.services)
    for key in ("max_delay", "max_gap", "max_unserved"):
        if getattr(expect, key) is not None and not testbed.queues:
            raise FieldError(("expect", key), "is about jobs, but the testbed has no queue. Remove it")


def _check(path: _Path, name: str, what: str, known: Collection[str]) -> None:
    if name not in known:
        raise FieldError(path, f"names {name!r}, which is not {what} here. {suggest(name, known)}")


def _check_metric(testbed: Testbed, path: _Path, metric: Metric) -> None:
    """An alarm on a metric that never comes would stay quiet and prove nothing."""
    key = metric_key(testbed, metric)
    known: dict[str, Collection[str]]
    if key.namespace == QUEUE_NAMESPACE:
        names, known = QUEUE_METRICS, {"QueueName": queue_names(testbed)}
    elif key.namespace in (SERVICE_NAMESPACE, UTILIZATION_NAMESPACE):
        names = SERVICE_METRICS if key.namespace == SERVICE_NAMESPACE else UTILIZATION_METRICS
        known = {"ClusterName": [testbed.cluster.name], "ServiceName": testbed.services}
    elif key.namespace.startswith("AWS/"):
        remedy = f"Use {QUEUE_NAMESPACE}, {SERVICE_NAMESPACE}, {UTILIZATION_NAMESPACE} or a namespace of your own"
        raise FieldError(
            (*path, "namespace"), f"is {key.namespace}, whose metrics spotdrill does not publish. {remedy}"
        )
    else:
        return
    _check((*path, "name"), key.name, f"a metric of {key.namespace}", names)
    if [name for name, _ in key.dimensions] != list(known):
        raise FieldError((*path, "dimensions"), f"match no metric. Give exactly these: {', '.join(known)}")
    for name, value in key.dimensions:
        _check(path, value, f"a {name.removesuffix('Name').lower()}", known[name])
