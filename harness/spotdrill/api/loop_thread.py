"""The engine's event loop, on a thread of its own, so that a caller may block or have a loop of its own."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from spotdrill.driver.suite import run_engine

T = TypeVar("T")


class LoopThread:
    def __enter__(self) -> Self:
        self._loop: Future[asyncio.AbstractEventLoop] = Future()
        self._over = asyncio.Event()
        self._thread = threading.Thread(target=run_engine, args=[self._serve()], name="spotdrill", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Whatever still runs is cancelled, and has cleaned up when this returns."""
        self.soon(self._over.set)
        self._thread.join()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop.result())

    def soon(self, callback: Callable[[], object]) -> None:
        self._loop.result().call_soon_threadsafe(callback)

    async def _serve(self) -> None:
        self._loop.set_result(asyncio.get_running_loop())
        await self._over.wait()
