"""A script whose steps come one at a time. Between them, tasks wait at their next point and the clock never jumps.

Without that wait, a worker could pass `received` between a test's `send` and its `wait_for`.
"""

import asyncio
from collections.abc import Callable

from spotdrill.driver.background import first_of
from spotdrill.driver.drill import Drill
from spotdrill.driver.faults import Missed
from spotdrill.driver.points import Hold, Points, Trap
from spotdrill.driver.script import Script
from spotdrill.driver.task import LiveTask
from spotdrill.gateway.caller import Call
from spotdrill.spec.faults import Action
from spotdrill.spec.scenario import Point, Step


class _GatedPoints(Points):
    def __init__(self, drill: Drill, stepper: "Stepper") -> None:
        super().__init__(drill)
        self._stepper = stepper

    async def reach(self, call: Call, point: Point, ids: tuple[str, ...], queue: str | None = None) -> bool:
        # An open poll is a wait already, and by the next step its queue may no longer be empty.
        if point != "polling" and (task := self._drill.tasks.live.get(call.caller.name)):
            await self._stepper.admit(call, task)
        return await super().reach(call, point, ids, queue)


class Stepper(Script):
    """It takes the place of the script and the points of a standing drill that has not yet run."""

    def __init__(self, drill: Drill) -> None:
        super().__init__(drill)
        drill.script, drill.points, drill.may_jump = self, _GatedPoints(drill, self), True
        self._moving = asyncio.Event()
        self._goal: tuple[Callable[[], bool], asyncio.Event] | None = None
        self._awaited: str | None = None
        self._hold: Hold | None = None
        self._frozen: LiveTask | None = None

    @property
    def awaited(self) -> str | None:
        return None if self.is_acting or self.is_over else self._awaited

    async def play(self) -> None:
        if every := self._drill.testbed.jobs.every:
            self._drill.workload.recur(every)

    def watch_moments(self) -> None:
        """The clock calls this before every jump, and each task before it passes a point."""
        if self._goal and self._goal[0]():
            self._goal[1].set()
            self._moving.clear()
            self._goal, self.is_acting = None, True

    async def admit(self, call: Call, task: LiveTask) -> None:
        self.watch_moments()
        while not (self._moving.is_set() or task.ended.is_set()):
            await call.park(first_of(self._moving.wait(), task.ended.wait()), self._moving.is_set)
            self.watch_moments()

    async def wait_for(self, step: Step, within: float) -> Hold | None:
        """Raises Missed if it does not come in time."""
        deadline, self._awaited = self._drill.clock.now() + within, step.at
        if step.point == "working":
            return await self._catch_at_work(step, deadline)
        if step.point:
            return await self._catch_by(Trap(step.point, step.service, step.nth, call=step.call), deadline)
        if step.at == "stopped" and not self._victims:
            raise Missed("no fault has hit a task yet")
        if not await self._move_until(lambda: self._has_come(step), deadline):
            raise Missed("it did not come in time")
        return None

    async def wait_for_jobs(self, within: float) -> None:
        ledger, self._awaited = self._drill.ledger, None
        if not self._drill.testbed.done or not ledger.jobs:
            raise Missed("no job has been sent" if self._drill.testbed.done else "the testbed has no `done:`")
        if not await self._move_until(lambda: not ledger.undone, self._drill.clock.now() + within):
            raise Missed(f"{len(ledger.undone)} of {len(ledger.jobs)} jobs were not done in time")

    async def advance(self, seconds: float) -> None:
        self._awaited = None
        await self._move_until(lambda: False, self._drill.clock.now() + seconds)

    async def act(self, action: Action, task: LiveTask | None) -> list[LiveTask]:
        """The hold outlasts the fault, so that several may land at one point."""
        hold = self._hold if self._hold and task in (None, self._hold.task) else None
        point, task = (hold.point, hold.task) if hold else (None, task)
        victims = await self._drill.faults.apply(action, point=point, this=task)
        self._victims = victims or self._victims
        if self._frozen in victims:
            await self._thaw()
        await self._react(victims, None)
        return victims

    async def finish(self) -> None:
        await self._resume()
        self.is_over = True
        self._drill.finish()

    async def _catch_by(self, trap: Trap, deadline: float) -> Hold:
        self._drill.points.trap = trap
        trap.sprung.add_done_callback(lambda _: self._drill.clock.nudge())
        if not await self._move_until(trap.sprung.done, deadline):
            self._drill.points.trap = None
            raise Missed("no task got there in time")
        self._hold = trap.sprung.result()
        return self._hold

    async def _catch_at_work(self, step: Step, deadline: float) -> Hold:
        """Work has no call to hold, so the task is frozen. After a job too short for that, it is frozen beforehand."""
        trap = Trap("working", step.service, step.nth, is_strict=True)
        while True:
            hold = await self._catch_by(trap, deadline)
            self._frozen = hold.task
            if await self._is_at_work(hold, is_frozen=trap.freezes, to_freeze=True):
                return hold
            trap = Trap("working", step.service, 1, freezes=True)

    async def _move_until(self, has_come: Callable[[], bool], deadline: float) -> bool:
        clock, reached = self._drill.clock, asyncio.Event()
        timer = clock.call_at(deadline, lambda: None)  # so that no jump goes past it
        await self._resume()
        self._goal = lambda: has_come() or clock.now() >= deadline, reached
        await reached.wait()
        timer.cancel()
        return has_come()

    async def _resume(self) -> None:
        await self._thaw()
        if self._hold:
            self._drill.points.release(self._hold)
        for task in self._drill.tasks.live.values():
            task.note_progress()  # the pause was not the worker's silence
        self._hold, self.is_acting = None, False
        self._moving.set()
        self._drill.clock.nudge()

    async def _thaw(self) -> None:
        task, self._frozen = self._frozen, None
        if task and not task.is_frozen:
            await task.running.thaw()
