"""A script whose steps come one at a time. Between them, tasks wait at their next point and the clock never jumps.

Without that wait, a worker could pass `received` between a test's `send` and its `wait_for`.
"""

import asyncio
from collections.abc import Callable

from spotdrill.driver.background import first_of
from spotdrill.driver.faults import Missed
from spotdrill.driver.holds import Hold, Trap
from spotdrill.driver.script import START_OF_WORK_CPU_SECONDS, Script
from spotdrill.driver.task import LiveTask
from spotdrill.gateway.caller import Call
from spotdrill.spec.faults import Action
from spotdrill.spec.scenario import Step


class Stepper(Script):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_acting, self.is_over, self.may_jump = True, False, True
        self.holds.gate = self._admit
        self._moving = asyncio.Event()
        self._goal: tuple[Callable[[], bool], asyncio.Event] | None = None
        self._hold: Hold | None = None
        self._frozen: LiveTask | None = None

    def watch_moments(self) -> None:
        """The clock calls this before every jump, and each task before it passes a point."""
        if self._goal and self._goal[0]():
            self._goal[1].set()
            self._moving.clear()
            self._goal, self.is_acting = None, True

    async def _admit(self, call: Call, task: LiveTask) -> None:
        self.watch_moments()
        while not (self._moving.is_set() or task.ended.is_set()):
            await call.park(first_of(self._moving.wait(), task.ended.wait()), self._moving.is_set)
            self.watch_moments()

    async def wait_for(self, step: Step, within: float) -> Hold | None:
        """Raises Missed if it does not come in time."""
        deadline = self._clock.now() + within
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
        ledger, done = self.journal.ledger, self.plan.testbed.done
        if not done or not ledger.jobs:
            raise Missed("no job has been sent" if done else "the testbed has no `done:`")
        if not await self._move_until(lambda: not ledger.undone, self._clock.now() + within):
            raise Missed(f"{len(ledger.undone)} of {len(ledger.jobs)} jobs were not done in time")

    async def advance(self, seconds: float) -> None:
        await self._move_until(lambda: False, self._clock.now() + seconds)

    async def strike(self, action: Action, task: LiveTask | None) -> list[LiveTask]:
        """The hold outlasts the fault, so that several may land at one point."""
        hold = self._hold if self._hold and task in (None, self._hold.task) else None
        point, task = (hold.point, hold.task) if hold else (None, task)
        victims = await self.act(action, task, point)
        if self._frozen in victims:
            await self._thaw()
        await self._let_react(victims)
        return victims

    async def run_out(self) -> None:
        await self._resume()
        self.is_over = True
        self.finish()

    async def _catch_by(self, trap: Trap, deadline: float) -> Hold:
        self.holds.trap = trap
        trap.sprung.add_done_callback(lambda _: self._clock.nudge())
        if not await self._move_until(trap.sprung.done, deadline):
            self.holds.trap = None
            raise Missed("no task got there in time")
        self._hold = trap.sprung.result()
        return self._hold

    async def _catch_at_work(self, step: Step, deadline: float) -> Hold:
        """Work has no call to hold, so the task is frozen. After a job too short for that, it is frozen beforehand."""
        trap = Trap("working", step.service, step.nth, is_strict=True)
        while True:
            hold = await self._catch_by(trap, deadline)
            self._frozen = hold.task
            if await self._is_at_work(hold, is_frozen=trap.freezes, to_freeze=True, cpu=START_OF_WORK_CPU_SECONDS):
                return hold
            trap = Trap("working", step.service, 1, freezes=True)

    async def _move_until(self, has_come: Callable[[], bool], deadline: float) -> bool:
        clock, reached = self._clock, asyncio.Event()
        timer = clock.call_at(deadline, lambda: None)  # so that no jump goes past it
        await self._resume()
        self._goal = lambda: has_come() or clock.now() >= deadline, reached
        await reached.wait()
        timer.cancel()
        return has_come()

    async def _resume(self) -> None:
        await self._thaw()
        if self._hold:
            self.holds.release(self._hold)
        for task in self.tasks:
            task.note_progress()  # the pause was not the worker's silence
        self._hold, self.is_acting = None, False
        self._moving.set()
        self._clock.nudge()

    async def _thaw(self) -> None:
        task, self._frozen = self._frozen, None
        if task and not task.is_frozen:
            await task.running.thaw()
