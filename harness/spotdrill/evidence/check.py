"""`done.check`: the team's own command, which prints an id for each time that it was done."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from spotdrill.clock import Timer
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import ids_in
from spotdrill.history.journal import Journal

_FIRST_PAUSE = 0.25  # on the clock, while a job is under way; it doubles each time

# Given a setting's key, its command and whether that must work. Returns its output, or nothing if it failed.
RunCommand = Callable[[str, Sequence[str], bool], Awaitable[str]]
Settle = Callable[[], Awaitable[None]]


class Check:
    def __init__(self, command: tuple[str, ...], journal: Journal, run: RunCommand, settle: Settle) -> None:
        self._command, self._journal, self._clock, self._run, self._settle = (
            command,
            journal,
            journal.clock,
            run,
            settle,
        )
        self._seen = Counter[str]()
        self._wanted = asyncio.Event()
        self._release: Callable[[], None] | None = None
        self._timer: Timer | None = None
        self._pause = _FIRST_PAUSE
        self._lock = asyncio.Lock()
        journal.subscribe(self._on_event)

    async def poll(self) -> None:
        """A failure here may only mean that the worker has not made its table yet."""
        while True:
            await self._wanted.wait()
            await self._settle()
            self._wanted.clear()
            release, self._release = self._release, None
            await self.refresh()
            self._look_again()
            if release:
                release()

    async def refresh(self, must_work: bool = False) -> None:
        async with self._lock:
            with self._clock.held():
                lines = (await self._run("done.check", self._command, must_work)).splitlines()
            counts = Counter(id for line in lines for id in ids_in(line) if id in self._journal.ledger.job_of)
            for id in (counts - self._seen).elements():
                self._journal.note(events.Evidence, id)
            self._seen |= counts

    def _look_again(self) -> None:
        """A job may get done with no call to show it."""
        if self._timer:
            self._timer.cancel()
        if any(task.owing and task.started and not task.ended for task in self._journal.ledger.tasks.values()):
            self._timer = self._clock.call_later(self._pause, self._want)
            self._pause *= 2

    def _want(self) -> None:
        """The clock waits for the check, or the evidence would be dated after the next jump."""
        self._release = self._release or self._clock.hold()
        self._wanted.set()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, events.Replied):
            self._pause = _FIRST_PAUSE
            self._look_again()
        elif isinstance(event, events.Deleted | events.TaskEnded):
            self._want()
