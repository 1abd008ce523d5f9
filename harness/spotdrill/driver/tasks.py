"""The tasks of a scenario."""

import asyncio
from collections.abc import Iterator

from spotdrill.driver.task import LiveTask
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.store import Recorder

_PROGRESS = (events.Replied, events.Evidence, events.Deleted, events.VisibilityChanged, events.Wrote)
_MOST_CPU_SECONDS = 0.3  # that `settle` waits for


class Tasks:
    """Iterating gives the live ones."""

    def __init__(self, recorder: Recorder) -> None:
        self.all: list[LiveTask] = []
        self.live: dict[str, LiveTask] = {}
        recorder.subscribe(self._on_event)

    def __iter__(self) -> Iterator[LiveTask]:
        return iter(self.live.values())

    def add(self, task: LiveTask) -> None:
        self.live[task.name] = task
        self.all.append(task)

    def has_polled(self, service: str) -> bool:
        return any(task.caller.polled for task in self.all if task.ecs.service == service)

    def last_output(self) -> tuple[str, ...]:
        """The last lines of the task that is likeliest to explain a scenario that went wrong."""
        for task in self:
            task.log.flush()
        spoke = [task for task in reversed(self.all) if task.log.tail]
        crashed = [task for task in spoke if task.entry.ended and task.entry.ended.by == "itself"]
        return tuple((crashed or spoke)[0].log.tail) if spoke else ()

    async def settle(self) -> None:
        """Wait briefly until all is quiet. One task will do, since the tracer watches them together."""
        if task := next((task for task in self if task.launched.is_set()), None):
            await task.settle(cpu=_MOST_CPU_SECONDS)

    async def tear_down(self) -> None:
        await asyncio.gather(*(task.kill("teardown") for task in self if task.launched.is_set()))

    def _on_event(self, event: Event) -> None:
        if isinstance(event, events.TaskEnded):
            del self.live[event.task]
        elif isinstance(event, _PROGRESS):
            if event.task is None:  # `done.check` cannot say whose work it was
                for task in self:
                    task.note_progress()
            elif event.task in self.live:
                self.live[event.task].note_progress()
