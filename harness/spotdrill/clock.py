"""A scenario's clock: real speed while anything is at work, and a jump to the next timer when nothing is."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

# `skipping` jumps over idle time, `real` never jumps, and `virtual` moves only by jumps, so it is deterministic.
Mode = Literal["skipping", "real", "virtual"]

_RECHECK_SECONDS = 0.05  # for conditions that no event announces
_LONGEST_GAP = 3600


class Timer:
    __slots__ = ("at", "callback", "is_routine")

    def __init__(self, at: float, callback: Callable[[], object]) -> None:
        self.at = at
        self.callback: Callable[[], object] | None = callback
        self.is_routine = False  # such as the end of an empty poll, which a suspension may pass

    def cancel(self) -> None:
        self.callback = None


class Clock:
    """Seconds since the scenario began. Timers fire only inside `run`, one by one and in order."""

    def __init__(self, mode: Mode = "skipping", epoch: float | None = None) -> None:
        self.mode = mode
        self.epoch = time.time() if epoch is None else epoch
        self.on_jump: Callable[[float], None] = lambda seconds: None
        self._origin = time.monotonic()
        self._skipped = 0.0
        self._timers: list[tuple[float, int, Timer]] = []
        self._order = itertools.count()
        self._holds = 0
        self._waker: asyncio.Future[None] | None = None
        self._recall: Callable[[], None] | None = None
        self._is_kept = False
        self._when_caught_up: list[Callable[[], object]] = []

    def restart(self, epoch: float | None = None) -> None:
        """Make this moment zero, so that the time spent on set-up is no part of the scenario."""
        self.epoch = time.time() if epoch is None else epoch
        self._origin = time.monotonic()

    def now(self) -> float:
        if self.mode == "virtual":
            return self._skipped
        return time.monotonic() - self._origin + self._skipped

    @property
    def is_mostly_skipped(self) -> bool:
        return self._skipped > self.now() / 2

    def timestamp(self) -> float:
        """The scenario's date and time, in seconds since 1970."""
        return self.epoch + self.now()

    def call_at(self, at: float, callback: Callable[[], object]) -> Timer:
        """A callback that starts asynchronous work must take a `hold` before it returns."""
        timer = Timer(at, callback)
        heapq.heappush(self._timers, (at, next(self._order), timer))
        if self._timers[0][2] is timer:
            self.nudge()
        return timer

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return self.call_at(self.now() + seconds, callback)

    async def sleep(self, seconds: float) -> None:
        """Time stands no further than the wake-up until the sleeper has run to its next `await`."""
        woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def wake() -> None:
            if not woken.done():
                release = self.hold()
                woken.set_result(None)
                woken.get_loop().call_soon(release)

        timer = self.call_later(seconds, wake)
        try:
            await woken
        finally:
            timer.cancel()

    def hold(self) -> Callable[[], None]:
        """Forbid jumps until the returned function is called, once."""
        self._holds += 1
        self.nudge()
        return self._release

    @contextmanager
    def held(self) -> Iterator[None]:
        release = self.hold()
        try:
            yield
        finally:
            release()

    @property
    def is_held(self) -> bool:
        return self._holds > 0

    def nudge(self) -> None:
        """Have `run` look again at its conditions."""
        if self._waker is not None and not self._waker.done():
            self._waker.set_result(None)

    def until_next_event(self) -> float:
        """The time until the first timer that is not routine."""
        times = (at for at, _, timer in self._timers if timer.callback and not timer.is_routine)
        return min(times, default=0) - self.now()

    def lend(self, recall: Callable[[], None]) -> None:
        """A tracer now makes the jumps, so `now` may lag behind. `recall` must lead to `take_back`."""
        self._recall = None if self._is_kept else recall

    def add_skipped(self, seconds: float) -> None:
        self._jump(self.now() + seconds, seconds)

    def take_back(self) -> None:
        self._recall = None
        waiting, self._when_caught_up = self._when_caught_up, []
        for action in waiting:
            action()
        self.nudge()

    def keep(self) -> None:
        """Take it back for good, from a tracer that will never answer."""
        self._is_kept = True
        self.take_back()

    def when_caught_up(self, action: Callable[[], object]) -> None:
        """For whatever comes from outside, such as a request or a line of output. Actions keep their order."""
        if self._recall is None:
            action()
            return
        if not self._when_caught_up:
            self._recall()
        self._when_caught_up.append(action)

    async def caught_up(self) -> None:
        """Returns once `now` is exact. It stays so until the caller's next `await`."""
        if self._recall is not None:
            back = asyncio.Event()
            with self.held():
                self.when_caught_up(back.set)
                await back.wait()

    async def run(self, until: Callable[[], bool], may_jump: Callable[[float], bool] | None = None) -> None:
        """Fire timers until `until` holds. `may_jump` is given the time to the next, and may `lend` the clock.

        Without it, the clock jumps whenever nobody has a hold.
        """
        while True:
            await self.caught_up()
            if self._recall is not None:
                continue
            if until():
                return
            timer = self._next_timer()
            gap = timer.at - self.now() if timer else _LONGEST_GAP
            is_free = gap <= 0 or (may_jump(gap) if may_jump else self.mode != "real" and not self._holds)
            if not (timer and is_free):
                await self._pause(gap if self._recall else min(gap, _RECHECK_SECONDS))
                continue
            # No await lies between the decision and the jump: a delivery in that gap would be skipped over.
            self._jump(timer.at, gap)
            self._fire(timer)
            await asyncio.sleep(0)

    def advance(self, seconds: float) -> None:
        """Jump ahead at once, firing each timer on the way. For models that have no live task."""
        end = self.now() + seconds
        while (timer := self._next_timer()) is not None and timer.at <= end:
            self._jump(timer.at, timer.at - self.now())
            self._fire(timer)
        self._jump(end, end - self.now())

    def _jump(self, to: float, gap: float) -> None:
        if gap > 0:
            self._skipped = to if self.mode == "virtual" else self._skipped + gap
            self.on_jump(gap)

    def _fire(self, timer: Timer) -> None:
        callback, timer.callback = timer.callback, None
        if callback is not None:
            callback()

    def _release(self) -> None:
        self._holds -= 1
        self.nudge()

    def _next_timer(self) -> Timer | None:
        while self._timers and self._timers[0][2].callback is None:
            heapq.heappop(self._timers)
        return self._timers[0][2] if self._timers else None

    async def _pause(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._waker = loop.create_future()
        handle = loop.call_later(max(seconds, 0.001), self.nudge)
        try:
            await self._waker
        finally:
            handle.cancel()
