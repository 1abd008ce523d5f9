"""A scenario's background work, and the first thing that went wrong in any of it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from spotdrill.clock import Clock, Timer

T = TypeVar("T")


class Background:
    def __init__(self, clock: Clock) -> None:
        self.failure: BaseException | None = None
        self._clock = clock
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T], holds_clock: bool = False) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        if holds_clock:
            release = self._clock.hold()
            task.add_done_callback(lambda _: release())
        return task

    def later(self, seconds: float, work: Callable[[], Coroutine[Any, Any, None]]) -> Timer:
        """Time stands still while the work runs."""
        return self._clock.call_later(seconds, lambda: self.spawn(work(), holds_clock=True))

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self._clock.nudge()

    async def close(self) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
        self._clock.nudge()


async def first_of(*waits: Awaitable[object]) -> None:
    """Wait for one and cancel the rest."""
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    try:
        finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finished.pop().result()
    finally:
        for task in tasks:
            task.cancel()
