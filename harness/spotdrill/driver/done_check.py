"""`done.check`: the team's own command, which prints an id for each time that it was done."""

import asyncio
import time
from collections import Counter
from typing import TYPE_CHECKING

from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import ids_in

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_LIMIT_SECONDS = 60
_SHORTEST_PAUSE = 0.15


class DoneCheck:
    def __init__(self, drill: "Drill", command: tuple[str, ...]) -> None:
        self._drill = drill
        self._command = command
        self._seen = Counter[str]()
        self._wanted = asyncio.Event()
        self._lock = asyncio.Lock()
        drill.recorder.subscribe(self._watch)

    async def poll(self) -> None:
        """A failure here may only mean that the worker has not made its table yet."""
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            began = time.monotonic()
            await self.refresh()
            if any(task.entry.owing for task in self._drill.tasks.live.values()):
                self._wanted.set()
            await asyncio.sleep(max(_SHORTEST_PAUSE, 2 * (time.monotonic() - began)))

    async def refresh(self, must_work: bool = False) -> None:
        drill = self._drill
        async with self._lock:
            with drill.clock.held():
                command = [drill.outside.expand(word) for word in self._command]
                finished = await drill.run_command(command, drill.outside, _LIMIT_SECONDS)
            if finished.code and must_work:
                output = drill.secrecy.hide(finished.stderr)[-2000:]  # half a secret would not be recognised
                raise TestbedError(f"`done.check` exited with status {finished.code}.\n{output}".strip())
            lines = [] if finished.code else finished.stdout.splitlines()
            counts = Counter(id for line in lines for id in ids_in(line) if id in drill.ledger.job_of)
            now = drill.clock.now()
            for id in (counts - self._seen).elements():
                drill.record(events.Evidence(now, id))
            self._seen |= counts

    def _watch(self, event: Event) -> None:
        if isinstance(event, events.Replied | events.Deleted | events.TaskEnded):
            self._wanted.set()
