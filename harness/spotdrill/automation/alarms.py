"""CloudWatch alarms: M of N over a sliding window, and the four ways to treat missing data."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spotdrill.automation.metric_math import Series
from spotdrill.automation.window import Windows
from spotdrill.clock import Clock
from spotdrill.history.ecs_events import AlarmChanged, AlarmState
from spotdrill.history.store import Recorder
from spotdrill.spec.alarms import Alarm, Comparison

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

    def __init__(self, name: str, spec: Alarm, windows: Windows, clock: Clock, recorder: Recorder) -> None:
        self.name, self.spec = name, spec
        self.state: AlarmState = "OK"
        self.actions_enabled = spec.actions_enabled
        self.on_change: list[Callable[[Transition], object]] = []
        # Scaling actions, which repeat at each evaluation that finds the alarm in their state.
        self.while_in: dict[AlarmState, list[Callable[[], object]]] = {"OK": [], "ALARM": [], "INSUFFICIENT_DATA": []}
        self._windows, self._metrics, self._clock, self._recorder = windows, windows.metrics, clock, recorder
        self._length = spec.evaluation_periods + windows.extra_periods
        self._window = windows.open(spec, self._length)
        self.keys = self._window.keys
        self._span = spec.period * self._length
        self._step = 60 if spec.period >= 60 else 10
        self._compare = _COMPARISONS[spec.comparison][0]
        self._values: Series = []
        self._breaches: list[bool | None] = []
        self._is_awake = False
        self._data_at = -math.inf  # of the newest sample, when it last looked
        self._end = 0.0  # of the newest period, at the next evaluation or else at the last

    @property
    def datapoints(self) -> list[float]:
        """Those that the last evaluation rested on, oldest first."""
        return [value for value in self._values if value is not None][-self.spec.evaluation_periods :]

    @property
    def newest(self) -> float | None:
        """The last of the datapoints."""
        last = self._values[-1] if self._values else None
        return last if last is not None else next(reversed(self.datapoints), None)

    def start(self) -> None:
        self._metrics.sample(self.keys.values())
        self._wake()

    def _wake(self) -> None:
        if not self._is_awake:
            self._is_awake = True
            end = self._metrics.next_tick(self._step) + _LAG_SECONDS
            earlier = end - self._step
            self._end = earlier if earlier > max(self._clock.now(), self._end) else end
            self._windows.look_at(self._end, self._evaluate)

    def _evaluate(self) -> None:
        end, old = self._end, self.state
        values, is_early = self._window.read(end)[-self._length :], end < self._span + self._step
        if is_early or values != self._values:
            self._decide(values, end, is_early)
        actions = self.while_in[self.state]
        # With no data in range, every evaluation gives the same answer until some comes.
        if actions or is_early or self._has_data_since(end - self._span):
            self._end += self._step
            self._windows.look_at(self._end, self._evaluate)
        else:
            self._is_awake = False
            for track in self._window.tracks:
                track.on_data += [self._wake] if self._wake not in track.on_data else []
        if self.state != old:
            self._announce(Transition(self.name, old, self.state, self._reason()))
        for action in actions:
            action()

    def _has_data_since(self, t: float) -> bool:
        if self._data_at < t:
            self._data_at = max((track.times[-1] for track in self._window.tracks if track.times), default=-math.inf)
        return self._data_at >= t

    def _decide(self, values: Series, end: float, is_early: bool) -> None:
        compare, threshold, period = self._compare, self.spec.threshold, self.spec.period
        breaches = [None if value is None else compare(value, threshold) for value in values]
        if is_early:
            ends = [end - period * age for age in reversed(range(len(values)))]
            # FILL makes up values for the time before the start, when there was nothing to miss.
            values = [value if at > 0 else None for value, at in zip(values, ends, strict=True)]
            pairs = zip(breaches, ends, strict=True)
            breaches = [breach if at >= period else at > 0 and bool(breach) for breach, at in pairs]
        if breaches != self._breaches:
            self.state = decide(self.spec, breaches, self.state)
        self._values, self._breaches = values, breaches

    def _announce(self, transition: Transition) -> None:
        self._recorder.record(AlarmChanged(self._clock.now(), self.name, transition.new, transition.reason))
        for listener in self.on_change:
            listener(transition)

    def _reason(self) -> str:
        spec, known = self.spec, self.datapoints
        missing = spec.evaluation_periods - len(known)
        if self.state == "INSUFFICIENT_DATA":
            return f"Insufficient Data: {missing} of the last {spec.evaluation_periods} datapoints were unknown."
        compare, words = _COMPARISONS[spec.comparison]
        return (
            f"Threshold Crossed: {sum(compare(value, spec.threshold) for value in known)} out of the last "
            f"{spec.evaluation_periods} datapoints [{', '.join(f'{value:g}' for value in known)}] were {words} "
            f"the threshold ({spec.threshold:g})"
        ) + (f", and {missing} missing were treated as [{spec.treat_missing_data}]." if missing else ".")
