"""A testbed's metrics, alarms and scaling, put together. It needs no gateway, so a model of a queue will do."""

from collections.abc import Callable, Mapping
from functools import partial

from spotdrill.automation.alarms import LiveAlarm
from spotdrill.automation.gauges import Depths, gauges
from spotdrill.automation.metrics import Metrics
from spotdrill.automation.scaling import Cooldown, Scalable, Scaler, Tracker
from spotdrill.automation.window import Windows
from spotdrill.clock import Clock
from spotdrill.history.store import Recorder
from spotdrill.spec.alarms import Alarm, Watched
from spotdrill.spec.scaling import Scaling, Tracking
from spotdrill.spec.testbed import Testbed


class Monitoring:
    def __init__(
        self,
        testbed: Testbed,
        clock: Clock,
        recorder: Recorder,
        services: Mapping[str, Scalable],
        queues: Mapping[str, Depths],
        busy_share: Callable[[str], float] | None = None,
    ) -> None:
        """`queues` goes by SQS name, and is read at each sample: a queue that is not in it has no data."""
        self.services = services
        self.metrics = Metrics(clock, testbed.assume.first_sample_at)
        self.metrics.gauges = dict(gauges(testbed, services, queues, busy_share))
        self.alarms: dict[str, LiveAlarm] = {}
        self.scalers: dict[str, Scaler] = {}
        self._testbed, self._clock, self._recorder = testbed, clock, recorder
        self._windows = Windows(testbed, self.metrics, clock)
        for name, alarm in testbed.alarms.items():
            self._add_alarm(name, alarm)
        for name, service in testbed.services.items():
            if service.scaling:
                self.register(name, service.scaling)

    def start(self) -> None:
        for alarm in self.alarms.values():
            alarm.start()
        for scaler in self.scalers.values():
            for number, action in enumerate(scaler.spec.scheduled, 1):
                scaler.schedule(action.name or f"action-{number}", action)

    def register(self, service: str, spec: Scaling) -> None:
        needs_data = self._testbed.assume.step_needs_data
        scaler = self.scalers[service] = Scaler(self.services[service], spec, self._clock, self._recorder, needs_data)
        self._windows.afterwards.append(scaler.grant)
        for policy in spec.policies:
            alarm = self.alarms[policy.alarm]
            alarm.while_in[policy.state].append(partial(scaler.step, policy, alarm))
        for number, tracking in enumerate(spec.tracking, 1):
            self._track(scaler, service, tracking.name or f"tracking-{number}", tracking)

    def _track(self, scaler: Scaler, service: str, name: str, policy: Tracking) -> None:
        assume, watched = self._testbed.assume, {field: getattr(policy, field) for field in Watched.model_fields}

        def add(side: str, comparison: str, threshold: float, minutes: int) -> LiveAlarm:
            rule = {"comparison": comparison, "threshold": threshold, "evaluation_periods": minutes}
            return self._add_alarm(f"TargetTracking-{service}-{name}-Alarm{side}", Alarm.model_validate(watched | rule))

        high, low = add("High", ">", policy.target, assume.tracking_out_after), None
        if not policy.disable_scale_in:
            low = add("Low", "<", policy.target * assume.tracking_in_below, assume.tracking_in_after)
            low.while_in["ALARM"].append(scaler.track_down)
        scaler.trackers.append(tracker := Tracker(name, policy, high, low, Cooldown()))
        high.while_in["ALARM"].append(partial(scaler.track_up, tracker))

    def _add_alarm(self, name: str, spec: Alarm) -> LiveAlarm:
        self.alarms[name] = LiveAlarm(name, spec, self._windows, self._clock, self._recorder)
        return self.alarms[name]
