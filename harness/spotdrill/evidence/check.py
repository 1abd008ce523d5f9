"""Commands of the team's own that print ids: `done.check`, and a `check` under `expect.never`."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from spotdrill.clock import Timer
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import IdFinder
from spotdrill.history.journal import Journal

_SHORTEST_PAUSE = 0.25  # on the clock, while a job is under way; it doubles each time
_FIRST_SHARE_OF_A_JOB = 1 / 64
_COUNT = re.compile(r"\s*\d{1,5}\s*")
_FIRST_COLUMN = re.compile(r"""[\s|"']*([^\s|,"']*)""")

# Given a setting's key, its command and whether that must work. Returns its output, or nothing if it failed.
RunCommand = Callable[[str, Sequence[str], bool], Awaitable[str]]
Settle = Callable[[], Awaitable[None]]


@dataclass
class Check:
    """Runs its command whenever a delivery has ended with no delete, before the next can cover its tracks."""

    key: str
    command: tuple[str, ...]
    finder: IdFinder
    journal: Journal
    run: RunCommand
    on_new: Callable[[str], None]  # told of an id each time that it is printed more often than ever before

    def __post_init__(self) -> None:
        self._clock = self.journal.clock
        self._seen = Counter[str]()
        self._wanted = asyncio.Event()
        self._release: Callable[[], None] | None = None
        self._lock = asyncio.Lock()
        self.journal.subscribe(self._on_event)

    async def poll(self, settle: Settle) -> None:
        """A failure here may only mean that the worker has not made its table yet."""
        while True:
            await self._wanted.wait()
            await settle()
            self._wanted.clear()
            release, self._release = self._release, None
            await self.refresh()
            self._look_again()
            if release:
                release()

    async def ask(self, must_work: bool) -> Counter[str]:
        with self._clock.held():
            lines = (await self.run(self.key, self.command, must_work)).splitlines()
        # A short id counts only at the start of a line, since any other column may hold the same number.
        firsts = (found[1] for line in lines if (found := _FIRST_COLUMN.match(line)))
        short = Counter(word for word in firsts if word in self.finder.short_ids)
        shown = short + Counter(id for line in lines for id in self.finder.ids_in(line))
        if not shown:
            self._doubt("\n".join(lines), must_work)
        return shown

    async def refresh(self, must_work: bool = False) -> None:
        async with self._lock:
            shown = await self.ask(must_work)
            counts = Counter({id: times for id, times in shown.items() if id in self.journal.ledger.job_of})
            for id in (counts - self._seen).elements():
                self.on_new(id)
            self._seen |= counts

    def _doubt(self, output: str, must_work: bool) -> None:
        """Of an output that names no job."""
        if must_work and _COUNT.fullmatch(output):
            raise TestbedError(f"`{self.key}` printed a count, which names no job. Have it print their ids.")

    def _want(self) -> None:
        """The clock waits for the check, or what it shows would be dated after the next jump."""
        self._release = self._release or self._clock.hold()
        self._wanted.set()

    def _look_again(self) -> None:
        pass

    def _on_event(self, event: Event) -> None:
        is_release = isinstance(event, events.VisibilityChanged) and event.releasing
        if is_release or isinstance(event, events.TaskEnded | events.Reappeared):
            self._want()


@dataclass
class DoneCheck(Check):
    """Runs its command at each delete and each task's end, and now and then while a job is under way."""

    job_seconds: float
    _timer: Timer | None = None
    _pause: float = _SHORTEST_PAUSE

    def _look_again(self) -> None:
        """A job may get done with no call to show it."""
        if self._timer:
            self._timer.cancel()
        if any(task.owing and task.started and not task.ended for task in self.journal.ledger.tasks.values()):
            self._timer = self._clock.call_later(self._pause, self._want)
            self._pause *= 2

    def _on_event(self, event: Event) -> None:
        if isinstance(event, events.Replied):
            self._pause = max(_SHORTEST_PAUSE, self.job_seconds * _FIRST_SHARE_OF_A_JOB)
            self._look_again()
        elif isinstance(event, events.Deleted | events.TaskEnded):
            self._want()
