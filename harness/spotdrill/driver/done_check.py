"""`done.check`: the team's own command, which prints an id for each time that it was done."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from spotdrill.clock import Timer
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import ids_in

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_LIMIT_SECONDS = 60
_FIRST_PAUSE = 0.25  # on the clock, while a job is under way; it doubles each time
_MOST_CPU_SECONDS = 0.3  # of the tasks, between two checks


class DoneCheck:
    def __init__(self, drill: "Drill", command: tuple[str, ...]) -> None:
        self._drill = drill
        self._command = command
        self._seen = Counter[str]()
        self._wanted = asyncio.Event()
        self._release: Callable[[], None] | None = None
        self._timer: Timer | None = None
        self._pause = _FIRST_PAUSE
        self._lock = asyncio.Lock()
        drill.recorder.subscribe(self._watch)

    async def poll(self) -> None:
        """A failure here may only mean that the worker has not made its table yet."""
        while True:
            await self._wanted.wait()
            if task := next((task for task in self._drill.tasks.live.values() if task.launched.is_set()), None):
                await task.settle(cpu=_MOST_CPU_SECONDS)
            self._wanted.clear()
            release, self._release = self._release, None
            await self.refresh()
            self._look_again()
            if release:
                release()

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

    def _look_again(self) -> None:
        """A job may get done with no call to show it."""
        if self._timer:
            self._timer.cancel()
        if any(task.entry.owing for task in self._drill.tasks.live.values()):
            self._timer = self._drill.clock.call_later(self._pause, self._want)
            self._pause *= 2

    def _want(self) -> None:
        """The clock waits for the check, or the evidence would be dated after the next jump."""
        self._release = self._release or self._drill.clock.hold()
        self._wanted.set()

    def _watch(self, event: Event) -> None:
        if isinstance(event, events.Replied):
            self._pause = _FIRST_PAUSE
            self._look_again()
        elif isinstance(event, events.Deleted | events.TaskEnded):
            self._want()
