"""Keeps a scenario's clock and its tracer in step. It knows when all tasks are quiet, and lets time pass only then.

Quiet means that every thread sleeps, that the bytes on each connection are the same at both ends, that every call has
been answered or parked, and that all output has been read.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spotdrill.clock import Clock
from spotdrill.driver.background import Background
from spotdrill.errors import TestbedError
from spotdrill.gateway.traffic import Traffic
from spotdrill.runtime.tracing import Tracing
from spotdrill.tracer.messages import Look, Report, SetDate, SetStrict, Stay

# In real seconds, since it is for a quiet that never comes, and so for a clock that cannot move on.
_LONGEST_WATCH = 10


class Passage(NamedTuple):
    """How time may pass once all is quiet."""

    way: Literal["flow", "skip", "suspend"]
    seconds: float
    slack: float = 0


@dataclass(eq=False)
class _Watch:
    until: float
    cpu: float | None
    only_parents: bool
    most_cpu: float | None = None
    has_begun: bool = False  # the tracer has answered since, so no report is from before it
    outcome: asyncio.Future[bool] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    def end(self, is_quiet: bool) -> None:
        if not self.outcome.done():
            self.outcome.set_result(is_quiet)


class Lockstep:
    def __init__(
        self,
        clock: Clock,
        tracing: Tracing,
        traffic: Traffic,
        background: Background,
        on_report: Callable[[Report], Awaitable[None] | None],
    ) -> None:
        """Time stands still while the result of `on_report` is awaited."""
        self.is_strict = False
        self._clock, self._tracing, self._traffic, self._background = clock, tracing, traffic, background
        self._on_report = on_report
        self._numbers = itertools.count(1)
        self._asked: int | None = None  # the number of the order that is still to be answered
        self._report: Report | None = None
        self._skipped = 0.0
        self._readings = 0
        self._watches: list[_Watch] = []
        tracing.on_report, tracing.on_change = self._take, clock.nudge
        tracing.ended.add_done_callback(self._tracer_ended)

    @property
    def is_quiet(self) -> bool:
        """As of the last report. The tracer looks again before it lets time pass."""
        report = self._report
        if not report or report.picture is None or self._readings or self._traffic.has_unanswered_call:
            return False
        return set(report.trees) == self._tracing.trees and self._traffic.agrees_with(report.links)

    def set_date(self, shift: float) -> None:
        self._tracing.send(SetDate(shift))

    async def be_strict(self) -> None:
        """From now on a task's timer waits until all is quiet, so that none outruns what another thread has begun."""
        await self._clock.caught_up()
        self.is_strict = True
        self._tracing.send(SetStrict(True))
        self._start_afresh()
        await self._clock.caught_up()

    def relax(self) -> None:
        self.is_strict = False
        self._tracing.send(SetStrict(False))

    @contextmanager
    def watch(self, after: float, cpu: float | None, only_parents: bool) -> Iterator[asyncio.Future[bool]]:
        """The future is True at the first quiet once `after` has passed, and False if the tasks first use `cpu`.

        From then until the block is left, time stands still.
        """
        watch = _Watch(self._clock.now() + after, cpu, only_parents)
        self._watches.append(watch)
        limit = asyncio.get_running_loop().call_later(after + _LONGEST_WATCH, watch.end, False)
        self._start_afresh()
        try:
            yield watch.outcome
        finally:
            limit.cancel()
            self._watches.remove(watch)
            self._clock.nudge()

    def steer(self, passage: Passage | None, for_watches: Passage) -> None:
        """Give the tracer its next order. Without a `passage`, time passes only as far as a watch asks."""
        watches = self._watches
        if not (watches or passage) or any(watch.outcome.done() for watch in watches):
            return
        if self._readings or self._traffic.has_unanswered_call:
            return
        known = self._report.picture if self._report else None
        most_cpu = min((watch.most_cpu for watch in watches if watch.most_cpu is not None), default=None)
        if not self.is_quiet:
            if self._asked is None:
                self._ask(Look(next(self._numbers), known, most_cpu=most_cpu))
            return
        if watches:
            first = min(watches, key=lambda watch: watch.until)
            if (left := first.until - self._clock.now()) <= 0:
                first.end(True)
                return
            passage = for_watches._replace(seconds=min(left, for_watches.seconds))
        assert passage
        self._ask(Look(next(self._numbers), known, *passage, any(watch.only_parents for watch in watches), most_cpu))
        self._clock.lend(self._recall)

    def _start_afresh(self) -> None:
        self._recall()
        self._clock.lend(lambda: None)

    def _recall(self) -> None:
        self._ask(Stay(next(self._numbers)))

    def _ask(self, order: Look | Stay) -> None:
        self._asked = order.number
        self._tracing.send(order)

    def _take(self, report: Report) -> None:
        skipped, self._skipped = report.skipped - self._skipped, report.skipped
        self._clock.add_skipped(skipped)
        if reading := self._on_report(report):
            self._readings += 1
            self._background.spawn(self._read(reading))
        if report.number != self._asked:
            return
        self._asked, self._report = None, report
        for watch in self._watches:
            if not watch.has_begun:
                watch.has_begun, watch.most_cpu = True, watch.cpu and report.cpu + watch.cpu
            elif watch.most_cpu is not None and report.cpu >= watch.most_cpu:
                watch.end(False)
        self._clock.take_back()

    async def _read(self, reading: Awaitable[None]) -> None:
        try:
            await reading
        finally:
            self._readings -= 1

    def _tracer_ended(self, ended: asyncio.Future[None]) -> None:
        if not ended.cancelled():
            self._background.fail(ended.exception() or TestbedError("The process that traces the tasks was killed."))
        self._clock.keep()
