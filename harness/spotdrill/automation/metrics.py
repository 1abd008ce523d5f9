"""CloudWatch's metrics, on the harness's clock: every time here is in seconds since the scenario began."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from spotdrill.automation.metric_math import Series
from spotdrill.clock import Clock
from spotdrill.spec.alarms import Statistic
from spotdrill.spec.fleet import MetricKey

_RETENTION_SECONDS = 15 * 86_400  # CloudWatch's, for one-minute data


class Sample(NamedTuple):
    """A StatisticSet."""

    sample_count: float
    total: float
    minimum: float
    maximum: float

    @classmethod
    def of(cls, value: float, count: float = 1) -> "Sample":
        return cls(count, value * count, value, value)


_STATISTICS: dict[Statistic, Callable[[Sequence[Sample]], float]] = {
    "Average": lambda samples: sum([each.total for each in samples]) / sum([each.sample_count for each in samples]),
    "Sum": lambda samples: sum([sample.total for sample in samples]),
    "Minimum": lambda samples: min([sample.minimum for sample in samples]),
    "Maximum": lambda samples: max([sample.maximum for sample in samples]),
    "SampleCount": lambda samples: sum([sample.sample_count for sample in samples]),
}


class _Track:
    def __init__(self) -> None:
        self.times: list[float] = []  # sorted
        self.samples: list[Sample] = []
        self.listeners: list[Callable[[], object]] = []
        self.flat_since = math.inf  # from here on there is one sample each minute, always the same


class Metrics:
    def __init__(self, clock: Clock, first_sample_at: float) -> None:
        self._clock = clock
        self._first_sample_at = first_sample_at
        self._tracks: defaultdict[MetricKey, _Track] = defaultdict(_Track)
        self._gauges: dict[MetricKey, Callable[[], float | None]] = {}
        self._sampled: dict[MetricKey, Callable[[], float | None]] = {}

    def put(self, key: MetricKey, t: float, sample: Sample) -> None:
        """`sample` must have a count above 0."""
        track = self._tracks[key]
        if not (track.times and t - track.times[-1] == 60 and sample == track.samples[-1]):
            track.flat_since = max(t, self.newest(key))
        index = bisect.bisect_right(track.times, t)
        track.times.insert(index, t)
        track.samples.insert(index, sample)
        # Dropping a day's worth at a time keeps this cheap.
        if track.times[0] < self._clock.now() - _RETENTION_SECONDS - 86_400:
            expired = bisect.bisect_left(track.times, self._clock.now() - _RETENTION_SECONDS)
            del track.times[:expired], track.samples[:expired]
        for listener in track.listeners:
            listener()

    def read(self, key: MetricKey, statistic: Statistic, edges: Sequence[float]) -> Series:
        """One value for each period between neighbouring `edges`. A period includes its start and not its end."""
        track, summarise = self._tracks[key], _STATISTICS[statistic]
        cuts = [bisect.bisect_left(track.times, edge) for edge in edges]
        return [summarise(track.samples[a:b]) if a < b else None for a, b in itertools.pairwise(cuts)]

    def is_flat(self, key: MetricKey, start: float, end: float) -> bool:
        track = self._tracks[key]
        return track.flat_since < start and track.times[-1] >= end - 60

    def newest(self, key: MetricKey) -> float:
        times = self._tracks[key].times
        return times[-1] if times else -math.inf

    def on_data(self, key: MetricKey, listener: Callable[[], object]) -> None:
        self._tracks[key].listeners.append(listener)

    def add_gauge(self, key: MetricKey, read: Callable[[], float | None]) -> None:
        """A metric that AWS itself publishes each minute. It costs nothing until `sample` names it."""
        self._gauges[key] = read

    def sample(self, keys: Collection[MetricKey] | None = None) -> None:
        """From now on, publish those of `keys` that are gauges; by default every gauge."""
        was_idle = not self._sampled
        self._sampled |= {key: read for key, read in self._gauges.items() if keys is None or key in keys}
        if was_idle and self._sampled:
            self._schedule(self.next_tick(60))

    def next_tick(self, step: float) -> float:
        """Ticks count from the scenario's start, not from the date, so that every run samples the same moments."""
        return self._first_sample_at + step * math.ceil((self._clock.now() - self._first_sample_at) / step)

    def _schedule(self, t: float) -> None:
        def take_samples() -> None:
            self._schedule(t + 60)
            for key, read in self._sampled.items():
                if (value := read()) is not None:
                    self.put(key, t, Sample(1, value, value, value))

        self._clock.call_at(t, take_samples)
