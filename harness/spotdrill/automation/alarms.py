"""CloudWatch alarms: M of N over a sliding window, and the four ways to treat missing data."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spotdrill.automation.metric_math import Series, evaluate
from spotdrill.automation.metrics import Metrics
from spotdrill.clock import Clock
from spotdrill.history.ecs_events import AlarmChanged, AlarmState
from spotdrill.history.store import Recorder
from spotdrill.spec.alarms import Alarm, Comparison
from spotdrill.spec.fleet import metric_key
from spotdrill.spec.testbed import Testbed

# An evaluation follows the minute's samples, so that they fall inside its newest period.
_LAG_SECONDS = 1
_COMPARISONS: dict[Comparison, tuple[Callable[[float, float], bool], str]] = {
    "GreaterThanThreshold": (operator.gt, "greater than"),
    "GreaterThanOrEqualToThreshold": (operator.ge, "greater than or equal to"),
    "LessThanThreshold": (operator.lt, "less than"),
    "LessThanOrEqualToThreshold": (operator.le, "less than or equal to"),
}


@dataclass(frozen=True, slots=True)
class Transition:
    alarm: str
    old: AlarmState
    new: AlarmState
    reason: str


def decide(spec: Alarm, breaches: Sequence[bool | None], state: AlarmState) -> AlarmState:
    """`breaches` covers the evaluation range, oldest first, with None for a period that has no data."""
    known = [breach for breach in breaches if breach is not None][-spec.evaluation_periods :]
    shortfall, mode = spec.evaluation_periods - len(known), spec.treat_missing_data
    if sum(known) + (shortfall if mode == "breaching" else 0) >= spec.needed_breaches:
        return "ALARM"
    if mode in ("breaching", "notBreaching") or not all(known):
        return "OK"
    if mode == "ignore":
        return state
    is_old_breach = bool(known) and len(breaches) - breaches.index(True) >= spec.needed_breaches
    return "ALARM" if is_old_breach else "INSUFFICIENT_DATA"


class LiveAlarm:
    """It opens OK: a testbed starts as a healthy system, so the periods before its start count as not breaching."""

    def __init__(self, name: str, testbed: Testbed, metrics: Metrics, clock: Clock, recorder: Recorder) -> None:
        self.name = name
        self.spec = spec = testbed.alarms[name]
        self.keys = keys = {metric_id: metric_key(testbed, metric) for metric_id, metric in spec.inputs.items()}
        self.state: AlarmState = "OK"
        self.on_change: list[Callable[[Transition], object]] = []
        self.while_alarming: list[Callable[[float], object]] = []  # told the newest value at each evaluation
        self._metrics = metrics
        self._clock = clock
        self._recorder = recorder
        self._formula = spec.formula
        self._inputs = [(metric_id, key, spec.inputs[metric_id].statistic) for metric_id, key in keys.items()]
        self._length = spec.evaluation_periods + testbed.assume.alarm_extra_periods
        self._step = 60 if spec.period >= 60 else 10
        self._is_awake = False
        self._evaluated_at = 0.0
        self._newest_value = spec.threshold

    def start(self) -> None:
        self._metrics.sample(self.keys.values())
        for key in self.keys.values():
            self._metrics.on_data(key, self._wake)
        self._wake()

    def _wake(self) -> None:
        if not self._is_awake:
            self._is_awake = True
            end = self._metrics.next_tick(self._step) + _LAG_SECONDS
            earlier = end - self._step
            self._schedule(earlier if earlier > max(self._clock.now(), self._evaluated_at) else end)

    def _schedule(self, end: float) -> None:
        self._clock.call_at(end, lambda: self._evaluate(end))

    def _evaluate(self, end: float) -> None:
        # A calm fleet shows the same window minute after minute, and reading it is most of a simulation's work.
        start = end - 60 - self.spec.period * self._length
        follows = self._evaluated_at == end - 60 and start >= 0
        if follows and all(self._metrics.is_flat(key, start, end) for key in self.keys.values()):
            self._evaluated_at = end
            self._schedule(end + self._step)
        else:
            self._read_window(end)
        for action in self.while_alarming if self.state == "ALARM" else ():
            action(self._newest_value)

    def _read_window(self, end: float) -> None:
        spec, self._evaluated_at = self.spec, end
        edges = [end - spec.period * age for age in range(self._length, -1, -1)]
        inputs = {name: self._metrics.read(key, statistic, edges) for name, key, statistic in self._inputs}
        values: Series = evaluate(self._formula, inputs, spec.period, self._length)
        compare, threshold = _COMPARISONS[spec.comparison][0], spec.threshold
        breaches = [None if value is None else compare(value, threshold) for value in values]
        if edges[0] < 0:
            breaches = [bool(breach) if edge < 0 else breach for breach, edge in zip(breaches, edges, strict=False)]
        old, self.state = self.state, decide(spec, breaches, self.state)
        repeats = self.while_alarming if self.state == "ALARM" else []
        # With no data in range, every evaluation gives the same answer until some comes.
        if repeats or edges[0] < 0 or any(self._metrics.newest(key) >= edges[0] for key in self.keys.values()):
            self._schedule(end + self._step)
        else:
            self._is_awake = False
        if self.state != old:
            self._announce(Transition(self.name, old, self.state, self._reason(values)))
        self._newest_value = next((value for value in reversed(values) if value is not None), threshold)

    def _announce(self, transition: Transition) -> None:
        self._recorder.record(AlarmChanged(self._clock.now(), self.name, transition.new, transition.reason))
        for listener in self.on_change:
            listener(transition)

    def _reason(self, values: Series) -> str:
        spec = self.spec
        known = [value for value in values if value is not None][-spec.evaluation_periods :]
        missing = spec.evaluation_periods - len(known)
        if self.state == "INSUFFICIENT_DATA":
            return f"Insufficient Data: {missing} of the last {spec.evaluation_periods} datapoints were unknown."
        compare, words = _COMPARISONS[spec.comparison]
        return (
            f"Threshold Crossed: {sum(compare(value, spec.threshold) for value in known)} out of the last "
            f"{spec.evaluation_periods} datapoints [{', '.join(f'{value:g}' for value in known)}] were {words} "
            f"the threshold ({spec.threshold:g})"
        ) + (f", and {missing} missing were treated as [{spec.treat_missing_data}]." if missing else ".")
