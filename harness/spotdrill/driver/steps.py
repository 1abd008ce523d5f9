"""The script that plays a scenario's steps."""

import asyncio
import math

from spotdrill.driver.faults import Missed
from spotdrill.driver.holds import Hold, Trap
from spotdrill.driver.script import START_OF_WORK_CPU_SECONDS, Script
from spotdrill.driver.task import LiveTask
from spotdrill.history import events
from spotdrill.load.plan import Plan
from spotdrill.spec.faults import Send
from spotdrill.spec.scenario import Step
from spotdrill.spec.values import format_duration

_END_OF_POLL_SECONDS = 0.1
_SHORTEST_TIMED_JOB = 0.01
_ATTEMPTS = 3


class Steps(Script):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_open, self.is_acting, self.is_over, self.may_jump = False, True, False, True
        self._steps, self._number = self.plan.scenario.steps, 0
        self._reaction: asyncio.Task[None] | None = None
        self._moment: asyncio.Future[None] | None = None

    @staticmethod
    def planned_sends(plan: Plan) -> list[Send]:
        return [step.do.send for step in plan.scenario.steps if step.do.send] if _sends_itself(plan) else [Send()]

    @property
    def is_busy(self) -> bool:
        return super().is_busy or (self._reaction is not None and not self._reaction.done())

    @property
    def awaited(self) -> str | None:
        return None if self.is_over or self.is_acting else self._steps[self._number].at

    async def play(self) -> None:
        await super().play()
        sends = not _sends_itself(self.plan)
        # A fault at `polling` shows its harm only when a message comes afterwards.
        sends_late = sends and bool(self._steps) and self._steps[0].at == "polling"
        if sends and not sends_late:
            await self.workload.send(Send())
        for self._number, step in enumerate(self._steps):  # noqa: B020
            try:
                await self._play(step)
            except Missed as miss:
                self._miss(str(miss))
                return
            if sends_late and self._number == 0:
                self._reaction = self.background.spawn(self._send_after(self._reaction))
        if self._reaction:
            await self._reaction
        self.is_acting, self.is_over = False, True

    def watch_moments(self) -> None:
        if self._moment and self._has_come(self._steps[self._number]):
            self._moment.set_result(None)
            self._moment, self.is_acting = None, True

    def give_up(self) -> None:
        step = self._steps[self._number]
        times = f" {step.nth} times" if step.nth > 1 else ""
        times += f" with {step.call}" if step.call else ""
        times += f" ({step.when})" if step.when else ""
        what = f"no task reached `{step.at}`{times}" if step.point else f"the moment `{step.at}` never came"
        self._miss(f"{what} in {format_duration(self._clock.now())}")

    def _miss(self, reason: str) -> None:
        self.journal.note(events.FaultMissed, self._number, self._steps[self._number].do.name, reason)
        self.holds.trap = self._moment = None
        self.is_acting, self.is_over = False, True

    async def _play(self, step: Step) -> None:
        if step.point == "working":
            await self._play_at_work(step)
        elif step.point:
            trap = Trap(step.point, step.service, step.nth, step.when, step.call, is_strict=step.do.name == "kill")
            trap.slows_writes = (step.point, step.do.name) == ("deleted", "kill")
            await self._fire(step, await self._catch(trap))
        else:
            if self._reaction:
                await self._reaction
            await self._wait(step)
            await self._fire(step, None)

    async def _wait(self, step: Step) -> None:
        self.is_acting = not (step.at or step.after)
        if step.after:
            await self._clock.sleep(min([step.after, *(self._polls_left() if step.before else ())]))
        elif step.at:
            self._moment = asyncio.get_running_loop().create_future()
            self._clock.nudge()
            await self._moment
        self.is_acting = True

    def _polls_left(self) -> list[float]:
        """The seconds until just before each victim's open poll runs out."""
        ends = (task.caller.poll_ends_at for task in self._victims if task.caller.waiting_polls)
        return [max(0, end - _END_OF_POLL_SECONDS - self._clock.now()) for end in ends]

    async def _catch(self, trap: Trap) -> Hold:
        self.holds.trap, self.is_acting = trap, False
        hold = await trap.sprung
        self.is_acting = True
        return hold

    async def _play_at_work(self, step: Step) -> None:
        """Work cannot be held, so the fault is aimed, and then confirmed from the history."""
        freezes, cpu = False, START_OF_WORK_CPU_SECONDS
        for attempt in range(1, _ATTEMPTS + 1):
            nth = step.nth if attempt == 1 else 1
            hold = await self._catch(Trap("working", step.service, nth, step.when, freezes=freezes, is_strict=True))
            if await self._lands(step, hold, freezes, cpu):
                return
            # A short job that never sleeps is next struck halfway. Freezing is the last resort, as the job has then
            # not even begun.
            jobs = self.journal.ledger.named(hold.ids)
            taken_at = max(lease.received.t for job in jobs for lease in job.leases)
            length = min(job.done_at or taken_at for job in jobs) - taken_at
            cpu, freezes = min(cpu, length) / 2, length < _SHORTEST_TIMED_JOB or attempt == _ATTEMPTS - 1
        raise Missed("each job was over before the fault could land")

    async def _lands(self, step: Step, hold: Hold, freezes: bool, cpu: float) -> bool:
        task, jobs = hold.task, self.journal.ledger.named(hold.ids)
        has_fired = await self._is_at_work(hold, freezes, self.witness.runs_check, cpu)
        struck_at = self._clock.now()
        if has_fired:
            await self._fire(step, hold)
            strikes = (event.t for event in (task.entry.signalled, task.entry.ended) if event and event.t >= struck_at)
            struck_at = min(strikes, default=struck_at)
        else:
            self.holds.release(hold)
        if (freezes or self.witness.runs_check) and not task.is_frozen:
            await task.running.thaw()
        return has_fired and any(job.done_at is None or job.done_at > struck_at for job in jobs)

    async def _fire(self, step: Step, hold: Hold | None) -> None:
        try:
            victims = await self.act(step.do, hold.task if hold else None, step.point, self._number)
        except Missed:
            if hold:
                self.holds.release(hold)
            raise
        self._reaction = self.background.spawn(self._release_after_reaction(victims, hold, step.hold))

    async def _release_after_reaction(self, victims: list[LiveTask], hold: Hold | None, seconds: float | None) -> None:
        if hold and seconds:
            await hold.task.settle(self._bearable(hold.task, seconds))
        await self._let_react(victims)
        if hold:
            self.holds.release(hold)

    def _bearable(self, task: LiveTask, seconds: float) -> float:
        """Shorten a step's `hold`: a wait that used up the drain or a lease would fail a correct worker."""
        now = self._clock.now()
        leases_left = (lease.until - now for lease in task.entry.leases if lease.until > now)
        return min(seconds, task.ecs.spec.stop_timeout / 3, min(leases_left, default=math.inf) / 3)

    async def _send_after(self, reaction: asyncio.Task[None] | None) -> None:
        if reaction:
            await reaction
        await self.workload.send(Send())


def _sends_itself(plan: Plan) -> bool:
    return any(step.do.send for step in plan.scenario.steps) or plan.testbed.jobs.every is not None
