"""The newest periods of the series that an alarm watches."""

import functools
from collections.abc import Sequence

from spotdrill.automation.metric_math import Series, evaluate, is_pointwise
from spotdrill.automation.metrics import Metrics
from spotdrill.spec.alarms import Watched
from spotdrill.spec.fleet import metric_key
from spotdrill.spec.testbed import Testbed

_Row = tuple[float | None, ...]  # each metric's value in one period


class Window:
    """A window is the one from a period earlier, moved on by one. Reading it whole would be most of a simulation."""

    def __init__(self, testbed: Testbed, watched: Watched, period: float, length: int, metrics: Metrics) -> None:
        self.keys = {metric_id: metric_key(testbed, metric) for metric_id, metric in watched.inputs.items()}
        self.tracks = [metrics.tracks[key] for key in self.keys.values()]
        self._inputs = list(zip(self.tracks, (metric.statistic for metric in watched.inputs.values()), strict=True))
        self._formula, self._period, self._length, self._metrics = watched.formula, period, length, metrics
        self._is_pointwise = is_pointwise(self._formula)
        self._point = functools.lru_cache(maxsize=4096)(lambda row: self._evaluate([row]))
        self._earlier: dict[float, tuple[list[_Row], Series]] = {}  # by their ends
        self._backdated = 0

    def read(self, end: float) -> Series:
        """Oldest first."""
        start = end - self._period
        if self._backdated == self._metrics.backdated and (earlier := self._earlier.pop(start, None)):
            row = self._row(end)
            rows, values = [*earlier[0][1:], row], earlier[1]
            if self._is_pointwise:
                values = values[1:] + self._point(row)
            elif rows != earlier[0]:
                values = self._evaluate(rows)
        else:
            is_sound = self._backdated == self._metrics.backdated
            self._earlier = {at: window for at, window in self._earlier.items() if is_sound and at > start}
            self._backdated = self._metrics.backdated
            rows = [self._row(end - self._period * age) for age in reversed(range(self._length))]
            values = self._evaluate(rows)
        self._earlier[end] = rows, values
        return values

    def _row(self, end: float) -> _Row:
        return tuple([track.value(statistic, end - self._period, end) for track, statistic in self._inputs])

    def _evaluate(self, rows: Sequence[_Row]) -> Series:
        columns = dict(zip(self.keys, map(list, zip(*rows, strict=True)), strict=True))
        values: Series = evaluate(self._formula, columns, self._period, len(rows))
        return values
