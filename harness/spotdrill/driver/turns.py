"""Turns at the cores. Workers that start together starve each other, and those already at work."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# The highest rank goes first. Below these, a start ranks by the messages behind it: a run lasts until its last is done.
TIMED = sys.maxsize  # its wait would count on a clock that the scenario is judged by
NEW_SCENARIO = TIMED - 1


class Turns:
    def __init__(self, at_once: int) -> None:
        self._free = at_once
        self._waiting: dict[asyncio.Event, int] = {}

    @asynccontextmanager
    async def take(self, rank: int) -> AsyncIterator[None]:
        turn = asyncio.Event()
        self._waiting[turn] = rank
        self._deal()
        try:
            await turn.wait()
            yield
        finally:
            self._waiting.pop(turn, None)
            self._free += turn.is_set()
            self._deal()

    def _deal(self) -> None:
        while self._free and self._waiting:
            turn = max(self._waiting, key=self._waiting.__getitem__)
            del self._waiting[turn]
            self._free -= 1
            turn.set()
