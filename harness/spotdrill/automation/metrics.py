"""CloudWatch's metrics, on the harness's clock: every time here is in seconds since the scenario began."""

import bisect
import functools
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


_STATISTICS: dict[Statistic, Callable[[Sample], float]] = {
    "Average": lambda sample: sample.total / sample.sample_count,
    "Sum": lambda sample: sample.total,
    "Minimum": lambda sample: sample.minimum,
    "Maximum": lambda sample: sample.maximum,
    "SampleCount": lambda sample: sample.sample_count,
}
Gauge = Callable[[], Sample | None]
reading = functools.lru_cache(maxsize=4096)(Sample.of)  # a gauge gives the same few values again and again


class Track:
    """The samples of one metric."""

    def __init__(self) -> None:
        self.times: list[float] = []  # sorted
        self.samples: list[Sample] = []
        self.on_data: list[Callable[[], object]] = []  # each is called once, at the next sample

    def add(self, t: float, sample: Sample) -> None:
        times = self.times
        if times and t < times[-1]:
            index = bisect.bisect_right(times, t)
            times.insert(index, t)
            self.samples.insert(index, sample)
        else:
            times.append(t)
            self.samples.append(sample)
        if times[0] < t - _RETENTION_SECONDS - 86_400:  # dropping a day's worth at a time keeps this cheap
            expired = bisect.bisect_left(times, t - _RETENTION_SECONDS)
            del times[:expired], self.samples[:expired]
        while self.on_data:
            self.on_data.pop(0)()

    def value(self, statistic: Statistic, start: float, end: float) -> float | None:
        """A period includes its start and not its end."""
        times = self.times
        if len(times) > 1 and times[-2] < start <= times[-1] < end:  # the usual case: just the newest sample
            return _STATISTICS[statistic](self.samples[-1])
        if not (samples := self.samples[bisect.bisect_left(times, start) : bisect.bisect_left(times, end)]):
            return None
        counts, totals, lows, highs = zip(*samples, strict=True)
        return _STATISTICS[statistic](Sample(sum(counts), sum(totals), min(lows), max(highs)))


class Metrics:
    def __init__(self, clock: Clock, first_sample_at: float) -> None:
        self.tracks: defaultdict[MetricKey, Track] = defaultdict(Track)
        self.backdated = 0  # how many samples came for a time that had passed, and so may have changed a closed period
        self.gauges: dict[MetricKey, Gauge] = {}  # what AWS publishes each minute. Each is free until it is sampled
        self._clock = clock
        self._first_sample_at = first_sample_at
        self._sampled: dict[Track, Gauge] = {}
        self._sample_at = 0.0

    def put(self, key: MetricKey, t: float, sample: Sample) -> None:
        """`sample` must have a count above 0."""
        self.backdated += t < self._clock.now()
        self.tracks[key].add(t, sample)

    def read(self, key: MetricKey, statistic: Statistic, edges: Sequence[float]) -> Series:
        """One value for each period between neighbouring `edges`."""
        return [self.tracks[key].value(statistic, start, end) for start, end in itertools.pairwise(edges)]

    def sample(self, keys: Collection[MetricKey] | None = None) -> None:
        """From now on, publish those of `keys` that are gauges; by default every gauge."""
        was_idle = not self._sampled
        self._sampled |= {self.tracks[key]: read for key, read in self.gauges.items() if keys is None or key in keys}
        if was_idle and self._sampled:
            self._sample_at = self.next_tick(60)
            self._clock.call_at(self._sample_at, self._take_samples)

    def next_tick(self, step: float) -> float:
        """Ticks count from the scenario's start, not from the date, so that every run samples the same moments."""
        return self._first_sample_at + step * math.ceil((self._clock.now() - self._first_sample_at) / step)

    def _take_samples(self) -> None:
        t, self._sample_at = self._sample_at, self._sample_at + 60
        self._clock.call_at(self._sample_at, self._take_samples)
        for track, read in self._sampled.items():
            if sample := read():
                track.add(t, sample)
