"""The tasks of a scenario. The fake ECS starts and stops them through this."""

import asyncio
from typing import TYPE_CHECKING, Any

from spotdrill.driver.task import LiveTask
from spotdrill.ecs import metadata
from spotdrill.ecs.task import Task
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.history.event import Event

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_PROGRESS = (events.Replied, events.Evidence, events.Deleted, events.VisibilityChanged, events.Wrote)


class Tasks:
    def __init__(self, drill: "Drill") -> None:
        self.all: list[LiveTask] = []
        self.live: dict[str, LiveTask] = {}
        self._drill = drill
        drill.recorder.subscribe(self._note_progress)

    def launch(self, task: Task) -> None:
        live = self.live[task.name] = LiveTask(task, self._drill)
        self.all.append(live)
        self._drill.background.spawn(live.live())

    def stop(self, task: Task) -> None:
        if live := self.live.get(task.name):
            self._drill.background.spawn(live.stop(self._drill.testbed.assume.metadata_lead), holds_clock=True)

    def forget(self, task: LiveTask) -> None:
        del self.live[task.name]

    def answer_metadata(self, caller: Caller, method: str, path: str, body: bytes) -> tuple[int, Any]:
        if not (task := self.live.get(caller.name)):
            return 404, {"error": "No task is running behind this endpoint."}
        status, value = metadata.answer(self._drill.cluster, task.ecs, method, path, body)
        if isinstance(value, dict):
            task.saw_metadata("DesiredStatus" in value)
        return status, value

    def last_output(self) -> tuple[str, ...]:
        """Of the task that is likeliest to explain a scenario that went wrong."""
        for task in self.live.values():
            task.log.flush()
        spoke = [task for task in reversed(self.all) if task.log.tail]
        crashed = [task for task in spoke if task.entry.ended and task.entry.ended.by == "itself"]
        return tuple((crashed or spoke)[0].log.tail) if spoke else ()

    async def tear_down(self) -> None:
        launched = [task for task in self.live.values() if task.launched.is_set()]
        await asyncio.gather(*(task.kill("teardown") for task in launched))

    def _note_progress(self, event: Event) -> None:
        if not isinstance(event, _PROGRESS):
            return
        if event.task is None:  # `done.check` cannot say whose work it was
            for task in self.live.values():
                task.note_progress()
        elif event.task in self.live:
            self.live[event.task].note_progress()
