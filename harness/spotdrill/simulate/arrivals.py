"""Feeds a queue with a load: its even flow, the shape of each day, and bursts."""

import itertools
import random
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from spotdrill.awslang.timetable import occurrences
from spotdrill.clock import Clock
from spotdrill.simulate.queue_model import QueueModel
from spotdrill.spec.simulation import Bursts, Load


class Arrivals:
    def __init__(self, load: Load, queue: QueueModel, clock: Clock, seed: int) -> None:
        self._load, self._queue, self._clock, self._seed = load, queue, clock, seed
        self._usual_rate = load.jobs / load.per
        self._burst_rates: list[float] = []

    def start(self) -> None:
        self._change_rate(self._daily_rates())
        for number, bursts in enumerate(self._load.bursts):
            if bursts.schedule:
                dates = occurrences(bursts.schedule, self._load.timezone, self._clock.epoch)
                self._await_burst(bursts, (date - self._clock.epoch for date in dates))
            elif bursts.every:
                rng = random.Random(f"{self._seed}/bursts/{number}")
                gaps = map(rng.expovariate, itertools.repeat(1 / bursts.every))
                self._await_burst(bursts, itertools.accumulate(gaps))

    def _daily_rates(self) -> Iterator[tuple[float, float]]:
        """The rate of this part of the day and of each later one, with the time at which it ends."""
        load, zone = self._load, ZoneInfo(self._load.timezone)
        part, mean = timedelta(days=1) / len(load.daily), sum(load.daily) / len(load.daily)
        midnight = datetime.combine(datetime.fromtimestamp(self._clock.epoch, zone), time(), zone)
        for number, weight in enumerate(itertools.cycle(load.daily), 1):
            if (end := (midnight + number * part).timestamp() - self._clock.epoch) > self._clock.now():
                yield load.jobs / load.per * weight / mean, end

    def _change_rate(self, rates: Iterator[tuple[float, float]]) -> None:
        self._usual_rate, end = next(rates)
        self._set_rate()
        self._clock.call_at(end, lambda: self._change_rate(rates))

    def _await_burst(self, bursts: Bursts, times: Iterator[float]) -> None:
        def begin() -> None:
            self._await_burst(bursts, times)
            if not bursts.over:
                self._queue.add_jobs(bursts.jobs)
                return
            self._burst_rates.append(bursts.jobs / bursts.over)
            self._set_rate()
            self._clock.call_later(bursts.over, end)

        def end() -> None:
            self._burst_rates.remove(bursts.jobs / bursts.over)
            self._set_rate()

        if (at := next(times, None)) is not None:
            self._clock.call_at(at, begin)

    def _set_rate(self) -> None:
        self._queue.set_rate(self._usual_rate + sum(self._burst_rates))
