"""The newest periods of the series that alarms watch, and the moments at which they look."""

import functools
from collections.abc import Callable, Sequence

from spotdrill.automation.metric_math import Series, evaluate, is_pointwise
from spotdrill.automation.metrics import Metrics
from spotdrill.clock import Clock
from spotdrill.spec.alarms import Alarm, Watched
from spotdrill.spec.fleet import metric_key
from spotdrill.spec.testbed import Testbed

_Row = tuple[float | None, ...]  # each metric's value in one period


class Window:
    """A window is the one from a period earlier, moved on by one. Reading it whole would be most of a simulation."""

    def __init__(self, testbed: Testbed, watched: Watched, period: float, length: int, metrics: Metrics) -> None:
        self.keys = {metric_id: metric_key(testbed, metric) for metric_id, metric in watched.inputs.items()}
        self.tracks = [metrics.tracks[key] for key in self.keys.values()]
        self._inputs = list(zip(self.tracks, (metric.statistic for metric in watched.inputs.values()), strict=True))
        self._formula, self._period, self.length, self._metrics = watched.formula, period, length, metrics
        self.is_pointwise = is_pointwise(self._formula)
        self._point = functools.lru_cache(maxsize=4096)(lambda row: self._evaluate([row]))
        self._earlier: dict[float, tuple[list[_Row], Series]] = {}  # by their ends
        self._backdated = 0
        self._read_at, self._values = -1.0, Series()

    def read(self, end: float) -> Series:
        """Oldest first."""
        if end == self._read_at:
            return self._values
        start = end - self._period
        if self._backdated == self._metrics.backdated and (earlier := self._earlier.pop(start, None)):
            row = self._row(end)
            rows, values = [*earlier[0][1:], row], earlier[1]
            if self.is_pointwise:
                values = values[1:] + self._point(row)
            elif rows != earlier[0]:
                values = self._evaluate(rows)
        else:
            is_sound = self._backdated == self._metrics.backdated
            self._earlier = {at: window for at, window in self._earlier.items() if is_sound and at > start}
            self._backdated = self._metrics.backdated
            rows = [self._row(end - self._period * age) for age in reversed(range(self.length))]
            values = self._evaluate(rows)
        self._earlier[end], self._read_at, self._values = (rows, values), end, values
        return values

    def _row(self, end: float) -> _Row:
        return tuple([track.value(statistic, end - self._period, end) for track, statistic in self._inputs])

    def _evaluate(self, rows: Sequence[_Row]) -> Series:
        columns = dict(zip(self.keys, map(list, zip(*rows, strict=True)), strict=True))
        values: Series = evaluate(self._formula, columns, self._period, len(rows))
        return values


class Windows:
    """Alarms on one series share a window, and those that look at one moment share a timer."""

    def __init__(self, testbed: Testbed, metrics: Metrics, clock: Clock) -> None:
        self.metrics = metrics
        self.extra_periods = testbed.assume.alarm_extra_periods
        self.afterwards: list[Callable[[], object]] = []  # each is called once a moment's alarms have all looked
        self._testbed, self._clock = testbed, clock
        self._shared: dict[object, Window] = {}
        self._due: dict[float, list[Callable[[], object]]] = {}

    def open(self, alarm: Alarm, length: int) -> Window:
        """It has at least `length` periods. All are opened before any is read."""
        window = Window(self._testbed, alarm, alarm.period, length, self.metrics)
        if window.is_pointwise:
            window = self._shared.setdefault((alarm.formula, repr(alarm.inputs), alarm.period), window)
            window.length = max(window.length, length)
        return window

    def look_at(self, end: float, look: Callable[[], object]) -> None:
        if looks := self._due.get(end):
            looks.append(look)
        else:
            self._due[end] = [look]
            self._clock.call_at(end, lambda: self._look(end))

    def _look(self, end: float) -> None:
        for look in self._due.pop(end):
            look()
        for action in self.afterwards:
            action()
