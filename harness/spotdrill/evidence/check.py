"""`done.check`: the team's own command, which prints an id for each time that it was done."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from spotdrill.clock import Timer
from spotdrill.errors import TestbedError
from spotdrill.evidence.witness import Witness
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import ids_in
from spotdrill.history.journal import Journal

_FIRST_PAUSE = 0.25  # on the clock, while a job is under way; it doubles each time


@dataclass(frozen=True)
class Shell:
    """What a check needs from the place where tasks run."""

    run: Callable[[str, Sequence[str]], Awaitable[str]]  # a setting's key and its command -> what that printed
    let_tasks_settle: Callable[[], Awaitable[None]]


class CommandFailed(TestbedError):
    """A command of the team's own exited with a status other than 0."""


class CheckWitness(Witness):
    def __init__(self, command: tuple[str, ...], journal: Journal, shell: Shell) -> None:
        self._command, self._journal, self._clock, self._shell = command, journal, journal.clock, shell
        self._seen = Counter[str]()
        self._wanted = asyncio.Event()
        self._release: Callable[[], None] | None = None
        self._timer: Timer | None = None
        self._pause = _FIRST_PAUSE
        self._lock = asyncio.Lock()
        journal.subscribe(self._on_event)

    async def watch(self) -> None:
        while True:
            await self._wanted.wait()
            await self._shell.let_tasks_settle()
            self._wanted.clear()
            release, self._release = self._release, None
            await self.refresh()
            self._look_again()
            if release:
                release()

    async def refresh(self, must_work: bool = False) -> None:
        async with self._lock:
            try:
                with self._clock.held():
                    lines = (await self._shell.run("done.check", self._command)).splitlines()
            except CommandFailed:  # early on, the worker may only not have made its table yet
                if must_work:
                    raise
                return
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
