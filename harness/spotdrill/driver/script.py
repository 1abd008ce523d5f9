"""Plays a scenario's steps."""

import asyncio
import math
from typing import TYPE_CHECKING

from spotdrill.driver.background import first_of
from spotdrill.driver.faults import Missed
from spotdrill.driver.points import Hold, Trap
from spotdrill.driver.task import LiveTask
from spotdrill.history import events
from spotdrill.spec.faults import Send
from spotdrill.spec.scenario import Step

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_REACTION_SECONDS = 0.05  # for a loop that looks at a flag between short sleeps
_REACTION_CPU_SECONDS = 1.0
_START_OF_WORK_CPU_SECONDS = 0.07
_END_OF_POLL_SECONDS = 0.1
_SHORTEST_TIMED_JOB = 0.01
_ATTEMPTS = 3


class Script:
    def __init__(self, drill: "Drill") -> None:
        self.steps = drill.plan.scenario.steps
        self.number = 0
        self.is_acting = True  # False while it waits for a point, a moment or a time
        self.is_over = False
        self._drill = drill
        self._victims: list[LiveTask] = []
        self._reaction: asyncio.Task[None] | None = None
        self._moment: asyncio.Future[None] | None = None
        self._sends_itself = any(step.do.send for step in self.steps) or drill.testbed.jobs.every is not None
        # A fault at `polling` shows its harm only when a message comes afterwards.
        self._sends_late = not self._sends_itself and bool(self.steps) and self.steps[0].at == "polling"

    @property
    def sends(self) -> list[Send]:
        """Every send that is known ahead."""
        own = [step.do.send for step in self.steps if step.do.send]
        return own if self._sends_itself or self._drill.is_standing else [Send()]

    @property
    def is_reacting(self) -> bool:
        return self._reaction is not None and not self._reaction.done()

    @property
    def awaited(self) -> str | None:
        """The point or moment that it is waiting for."""
        return None if self.is_over or self.is_acting else self.steps[self.number].at

    async def play(self) -> None:
        drill = self._drill
        if every := drill.testbed.jobs.every:
            drill.workload.recur(every)
        elif not (self._sends_itself or self._sends_late or drill.is_standing):
            await drill.workload.send(Send())
        for self.number, step in enumerate(self.steps):  # noqa: B020
            try:
                await self._play(step)
            except Missed as miss:
                self.give_up(str(miss))
                return
            if self._sends_late and self.number == 0:
                self._reaction = drill.background.spawn(self._send_after(self._reaction))
        await self._reaction_over()
        self.is_acting, self.is_over = False, True

    def give_up(self, reason: str) -> None:
        step = self.steps[self.number]
        self._drill.record(events.FaultMissed(self._drill.clock.now(), self.number, step.do.name, reason))
        self._drill.points.trap = self._moment = None
        self.is_acting, self.is_over = False, True

    def watch_moments(self) -> None:
        if self._moment and self._has_come(self.steps[self.number]):
            self._moment.set_result(None)
            self._moment, self.is_acting = None, True

    async def _play(self, step: Step) -> None:
        if step.point == "working":
            await self._play_at_work(step)
        elif step.point:
            slows_writes = (step.point, step.do.name) == ("deleted", "kill")
            trap = Trap(step.point, step.service, step.nth, step.when, step.call, slows_writes=slows_writes)
            trap.is_strict = step.do.name == "kill"
            await self._fire(step, await self._catch(trap))
        else:
            await self._reaction_over()
            await self._wait(step)
            await self._fire(step, None)

    async def _wait(self, step: Step) -> None:
        self.is_acting = not (step.at or step.after)
        if step.after:
            await self._drill.clock.sleep(min([step.after, *(self._polls_left() if step.before else ())]))
        elif step.at:
            self._moment = asyncio.get_running_loop().create_future()
            self._drill.clock.nudge()
            await self._moment
        self.is_acting = True

    def _polls_left(self) -> list[float]:
        """The seconds until just before each victim's open poll runs out."""
        ends = (task.caller.poll_ends_at for task in self._victims if task.caller.waiting_polls)
        return [max(0, end - _END_OF_POLL_SECONDS - self._drill.clock.now()) for end in ends]

    def _has_come(self, step: Step) -> bool:
        if step.at == "stopped":
            return all(task.ended.is_set() for task in self._victims)
        tasks = self._drill.tasks.live.values()
        return self._drill.cluster.steady and not any(task.is_starting or task.is_stopping for task in tasks)

    async def _catch(self, trap: Trap) -> Hold:
        self._drill.points.trap, self.is_acting = trap, False
        hold = await trap.sprung
        self.is_acting = True
        return hold

    async def _play_at_work(self, step: Step) -> None:
        """Work cannot be held, so the fault is aimed, and then confirmed from the history."""
        freezes, cpu = False, _START_OF_WORK_CPU_SECONDS
        for attempt in range(1, _ATTEMPTS + 1):
            nth = step.nth if attempt == 1 else 1
            hold = await self._catch(Trap("working", step.service, nth, step.when, freezes=freezes, is_strict=True))
            if await self._lands(step, hold, freezes, cpu):
                return
            # A short job that never sleeps is next struck halfway. Freezing is the last resort, as the job has then
            # not even begun.
            jobs = self._drill.points.jobs_of(hold)
            taken_at = max(lease.received.t for job in jobs for lease in job.leases)
            length = min(job.done_at or taken_at for job in jobs) - taken_at
            cpu, freezes = min(cpu, length) / 2, length < _SHORTEST_TIMED_JOB or attempt == _ATTEMPTS - 1
        raise Missed("each job was over before the fault could land")

    async def _lands(self, step: Step, hold: Hold, freezes: bool, cpu: float) -> bool:
        drill, task, jobs = self._drill, hold.task, self._drill.points.jobs_of(hold)
        has_fired = await self._is_at_work(hold, freezes, to_freeze=drill.done_check is not None, cpu=cpu)
        struck_at = drill.clock.now()
        if has_fired:
            await self._fire(step, hold)
            strikes = (event.t for event in (task.entry.signalled, task.entry.ended) if event and event.t >= struck_at)
            struck_at = min(strikes, default=struck_at)
        else:
            drill.points.release(hold)
        if (freezes or drill.done_check) and not task.is_frozen:
            await task.running.thaw()
        return has_fired and any(job.done_at is None or job.done_at > struck_at for job in jobs)

    async def _is_at_work(
        self, hold: Hold, is_frozen: bool, to_freeze: bool, cpu: float = _START_OF_WORK_CPU_SECONDS
    ) -> bool:
        """Lets the work begin, until it sleeps or has used `cpu`, and then looks whether it is already over."""
        task = hold.task
        if not is_frozen:
            await first_of(task.settle(cpu=cpu), hold.about_to_write.wait())
            if to_freeze:
                await task.running.freeze()
        if self._drill.done_check:
            await self._drill.done_check.refresh()
        await self._drill.clock.caught_up()
        task.running.read_output()
        return not (task.ended.is_set() or all(job.is_done for job in self._drill.points.jobs_of(hold)))

    async def _fire(self, step: Step, hold: Hold | None) -> None:
        try:
            victims = await self._drill.faults.apply(step.do, self.number, step.point, hold.task if hold else None)
        except Missed:
            if hold:
                self._drill.points.release(hold)
            raise
        self._victims = victims or self._victims
        self._reaction = self._drill.background.spawn(self._react(victims, hold, step.hold))

    async def _react(self, victims: list[LiveTask], hold: Hold | None, seconds: float | None = None) -> None:
        """The hold lasts until each victim has ended, or has done all that the signal made it do at once."""
        if hold and seconds:
            await hold.task.settle(self._bearable(hold, seconds))
        alive = (task for task in victims if task.launched.is_set() and not task.ended.is_set())
        await asyncio.gather(*(task.settle(_REACTION_SECONDS, _REACTION_CPU_SECONDS) for task in alive))
        if hold:
            self._drill.points.release(hold)

    def _bearable(self, hold: Hold, seconds: float) -> float:
        """A wait that used up the drain or a lease would fail a correct worker."""
        task, now = hold.task, self._drill.clock.now()
        leases_left = (lease.until - now for lease in task.entry.leases if lease.until > now)
        return min(seconds, task.ecs.spec.stop_timeout / 3, min(leases_left, default=math.inf) / 3)

    async def _reaction_over(self) -> None:
        if self._reaction:
            await self._reaction

    async def _send_after(self, reaction: asyncio.Task[None] | None) -> None:
        if reaction:
            await reaction
        await self._drill.workload.send(Send())
