"""A testbed's metrics, alarms and scaling, put together. It needs no gateway, so a model of a queue will do."""

import functools
from collections.abc import Mapping
from typing import Protocol

from spotdrill.automation.alarms import LiveAlarm
from spotdrill.automation.metrics import Metrics
from spotdrill.automation.scaling import Scaler, Target
from spotdrill.clock import Clock
from spotdrill.history.store import Recorder
from spotdrill.spec.alarms import Metric
from spotdrill.spec.fleet import QUEUE_METRICS, SERVICE_METRICS, metric_key, queue_names
from spotdrill.spec.testbed import Testbed


class Depths(Protocol):
    @property
    def visible(self) -> float: ...

    @property
    def in_flight(self) -> float: ...

    @property
    def delayed(self) -> float: ...

    @property
    def oldest_age(self) -> float: ...


class Monitoring:
    def __init__(
        self,
        testbed: Testbed,
        clock: Clock,
        recorder: Recorder,
        services: Mapping[str, Target],
        queues: Mapping[str, Depths],
    ) -> None:
        """`queues` goes by SQS name, and is read at each sample: a queue that is not in it has no data."""
        self.metrics = Metrics(clock, testbed.assume.first_sample_at)
        self.alarms = {name: LiveAlarm(name, testbed, self.metrics, clock, recorder) for name in testbed.alarms}
        for queue in queue_names(testbed):
            for name, attribute in QUEUE_METRICS.items():
                key = metric_key(testbed, Metric(name=name, queue=queue))
                self.metrics.add_gauge(key, functools.partial(_queue_figure, queues, queue, attribute))
        for service, target in services.items():
            for name, attribute in SERVICE_METRICS.items():
                key = metric_key(testbed, Metric(name=name, service=service))
                self.metrics.add_gauge(key, functools.partial(_service_figure, target, attribute))
            if scaling := testbed.services[service].scaling:
                scaler = Scaler(target, scaling, clock, recorder)
                for policy in scaling.policies:
                    alarm = self.alarms[policy.alarm]
                    alarm.while_alarming.append(functools.partial(scaler.act, policy, alarm.spec))

    def start(self) -> None:
        for alarm in self.alarms.values():
            alarm.start()


def _queue_figure(queues: Mapping[str, Depths], name: str, attribute: str) -> float | None:
    return float(getattr(queues[name], attribute)) if name in queues and hasattr(queues[name], attribute) else None


def _service_figure(service: Target, attribute: str) -> float | None:
    # Container Insights sends nothing for a service with no running task.
    return float(getattr(service, attribute)) if service.running else None
