"""Catches tasks at points and holds them there. The gateway calls in through this."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spotdrill.driver.task import LiveTask
from spotdrill.gateway.caller import Call, Caller, CallKind
from spotdrill.gateway.intent import Intent
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Job
from spotdrill.spec.faults import CallError, SqsError, is_call
from spotdrill.spec.scenario import CALL_POINTS, Phase, Point

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

# A kill here stops the call from taking effect. After any other stop, a call that was sent still does, as on AWS.
_BEFORE_IT_APPLIES = ("calling", "writing", "deleting", "extending", "releasing")
_KEPT_ARRIVALS = 1000  # for each point and phase; a tight loop would flood the history
_KEPT_CALLS = 20_000  # a job's last call comes after one for each of its items
_KEPT_RECEIVES = 3
_MOST_SLOWED_WRITES = 5
_SLOW_WRITE_CPU_SECONDS = 0.2


@dataclass(eq=False)
class Hold:
    """A task at a point. Its call goes on when `over` is set."""

    task: LiveTask
    point: Point
    ids: tuple[str, ...]
    holds_writes: bool = False
    is_strict: bool = False
    over: asyncio.Event = field(default_factory=asyncio.Event)
    about_to_write: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Trap:
    point: Point
    service: str | None
    left: int
    when: Phase | None = None
    call: str | None = None
    freezes: bool = False  # for `working`: stop the task before its reply arrives, for jobs too short to catch
    slows_writes: bool = False  # for a kill at `deleted`: a delete that does not wait for its write gets there first
    is_strict: bool = False  # the job's own timers must not outrun the fault
    written: set[str] = field(default_factory=set)
    slowed: int = 0
    sprung: asyncio.Future[Hold] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    frozen: LiveTask | None = None


class Points:
    def __init__(self, drill: "Drill") -> None:
        self.trap: Trap | None = None
        self._drill = drill
        self._holds: list[Hold] = []
        self._arrivals = Counter[tuple[Point, Phase]]()
        self._calls_kept = self._receives_kept = 0
        steps = drill.plan.scenario.steps
        self._is_undisturbed = not steps or drill.plan.name == "clean"
        self._aims_at_calls = any(step.point in CALL_POINTS for step in steps)
        drill.recorder.subscribe(self._watch_replies)

    @property
    def is_holding(self) -> bool:
        return bool(self._holds)

    @property
    def needs_strict_clock(self) -> bool:
        return bool(self.trap and self.trap.is_strict) or any(hold.is_strict for hold in self._holds)

    def release(self, hold: Hold) -> None:
        if not hold.over.is_set():
            self._holds.remove(hold)
            hold.over.set()
            self._drill.clock.nudge()

    async def called(self, call: Call) -> None:
        if not (task := self._drill.tasks.live.get(call.caller.name)):
            return
        await task.launched.wait()
        task.running.read_output()  # what it printed before this call belongs before it in the history
        if not task.entry.called:
            self._drill.record(events.TaskCalled(self._drill.clock.now(), task.name))
            task.can_hear.set()
            await self.reach(call, "starting", ())

    def watches_calls(self, caller: Caller) -> bool:
        is_aimed_at = self._aims_at_calls or self._is_trap_on_a_call() or bool(self._drill.faults.call_errors)
        return caller.name in self._drill.tasks.live and (is_aimed_at or self._keeps_calls(caller))

    async def calling(self, call: Call, intent: Intent) -> bool:
        task = self._drill.tasks.live.get(call.caller.name)
        if task and task.is_consumer and self._keeps_calls(call.caller):
            is_receive = intent.action == "ReceiveMessage"
            self._receives_kept += is_receive
            if not is_receive or self._receives_kept <= _KEPT_RECEIVES:
                self._calls_kept += 1
                now = self._drill.clock.now()
                self._drill.record(
                    events.Called(now, task.name, intent.name, intent.ids, intent.shape, intent.is_batch)
                )
        return await self._reach_call(call, "calling", intent)

    def call_error(self, caller: Caller, intent: Intent) -> CallError | None:
        task = self._drill.tasks.live.get(caller.name)
        return self._drill.faults.call_error(task, intent) if task else None

    async def answering(self, call: Call, intent: Intent) -> None:
        await self._reach_call(call, "called", intent)

    async def reach(self, call: Call, point: Point, ids: tuple[str, ...], queue: str | None = None) -> bool:
        if not (task := self._drill.tasks.live.get(call.caller.name)):
            return True
        if point == "writing":
            await self._slow_a_last_write(call, task, ids)
            await self._wait_for_fault(call, task)
        # An SDK's retry of a held call joins the hold.
        joined = (it for it in self._holds if (it.task, it.point, it.ids) == (task, point, ids) and point != "polling")
        hold = None if task.ended.is_set() else next(joined, None) or await self._catch(call, task, point, ids, queue)
        if hold:
            await call.park_until(hold.over)
            if not call.is_connected() and not task.ended.is_set() and not task.caller.has_notice:
                self._drill.record(events.GaveUp(self._drill.clock.now(), task.name, point))
        if point == "writing" and task.is_stopping and self._is_stalled(ids):
            self._drill.record(events.Stalled(self._drill.clock.now(), task.name, ids))
            await call.park_until(task.ended)
            return False
        return not (point in _BEFORE_IT_APPLIES and task.entry.ended and task.entry.ended.by == "kill")

    def waited_in_vain(self, caller: Caller) -> None:
        # The poll may have kept it from the messages that it holds, so its time for them starts again, once.
        if (task := self._drill.tasks.live.get(caller.name)) and task.may_be_blocked:
            task.progress_at, task.may_be_blocked = self._drill.clock.now(), False

    def sqs_error(self, caller: Caller, kind: CallKind, is_batch: bool) -> SqsError | None:
        return self._drill.faults.sqs_error(caller, kind, is_batch)

    def write_error(self, caller: Caller) -> int | None:
        return self._drill.faults.write_error(caller)

    def jobs_in(self, ids: tuple[str, ...], queue: str, group: str | None) -> tuple[str, ...]:
        return self._drill.workload.jobs_in(ids, queue, group)

    def jobs_of(self, hold: Hold) -> list[Job]:
        return [self._drill.ledger.job_of[id] for id in hold.ids]

    def _keeps_calls(self, caller: Caller) -> bool:
        return (self._is_undisturbed or caller.has_notice) and self._calls_kept < _KEPT_CALLS

    def _is_trap_on_a_call(self) -> bool:
        return self.trap is not None and self.trap.point in CALL_POINTS

    async def _reach_call(self, call: Call, point: Point, intent: Intent) -> bool:
        trap = self.trap
        if trap and trap.point == point and (trap.call is None or is_call(trap.call, intent.name)):
            return await self.reach(call, point, intent.ids)
        return True

    async def _catch(
        self, call: Call, task: LiveTask, point: Point, ids: tuple[str, ...], queue: str | None
    ) -> Hold | None:
        own_queue = self._drill.testbed.queue_of(task.ecs.spec)
        if point == "polling" and own_queue and queue != own_queue.sqs_name:
            return None
        self._trace(task, point, ids)
        trap = self.trap
        if not trap or not self._watches(trap, task, ids):
            return None
        if trap.point == point:
            return self._spring(trap, task, ids)
        if point == "received" and ids and trap.point == "working" and trap.freezes and not trap.frozen:
            trap.frozen = task
            await task.running.freeze()
            await call.park(task.settle())
        elif point == "received" and trap.is_strict and (lockstep := self._drill.pace.lockstep):
            await lockstep.be_strict()
        return None

    def _watch_replies(self, event: Event) -> None:
        trap = self.trap if self.trap and self.trap.point == "working" else None
        is_wanted = trap or self._drill.options.traces
        if not (is_wanted and isinstance(event, events.Replied) and event.outcome == "delivered"):
            return
        task = self._drill.tasks.live.get(event.task)
        ids = tuple(job.id for number in event.leases for job in self._drill.ledger.leases[number].message.jobs)
        if not (task and ids):
            return
        self._trace(task, "working", ids)
        if trap and (trap.frozen is task if trap.freezes else self._watches(trap, task, ids)):
            self._spring(trap, task, ids)

    def _trace(self, task: LiveTask, point: Point, ids: tuple[str, ...]) -> None:
        if self._drill.options.traces and task.is_consumer and point not in CALL_POINTS:
            phase = self._phase(task, ids)
            self._arrivals[point, phase] += 1
            if self._arrivals[point, phase] <= _KEPT_ARRIVALS:
                self._drill.record(events.Reached(self._drill.clock.now(), task.name, point, phase, ids))

    def _phase(self, task: LiveTask, ids: tuple[str, ...]) -> Phase:
        if task.caller.has_notice:
            return "draining"
        jobs = (self._drill.ledger.job_of.get(id) for id in ids)
        return "redelivered" if any(job and len(job.leases) > 1 for job in jobs) else "fresh"

    def _watches(self, trap: Trap, task: LiveTask, ids: tuple[str, ...]) -> bool:
        if trap.when and trap.when != self._phase(task, ids):
            return False
        has_consumers = bool(self._drill.testbed.queues)
        return task.ecs.service == trap.service if trap.service else task.is_consumer or not has_consumers

    def _spring(self, trap: Trap, task: LiveTask, ids: tuple[str, ...]) -> Hold | None:
        trap.left -= 1
        if trap.left > 0:
            return None
        self.trap = None
        hold = Hold(task, trap.point, ids, trap.point == "working" or trap.slows_writes, trap.is_strict)
        self._holds.append(hold)
        trap.sprung.set_result(hold)
        return hold

    async def _slow_a_last_write(self, call: Call, task: LiveTask, ids: tuple[str, ...]) -> None:
        """Hold a job's last write until all is quiet, so that a delete which does not wait for it comes first."""
        trap = self.trap
        if not (trap and trap.slows_writes and trap.slowed < _MOST_SLOWED_WRITES and self._watches(trap, task, ids)):
            return
        trap.written.update(ids)
        jobs = {self._drill.ledger.job_of.get(id) for id in ids}
        is_last = any(job and all(unit in trap.written for unit in reversed(job.units)) for job in jobs)
        if is_last and trap.left == 1:
            trap.slowed += 1
            await call.park(task.settle(cpu=_SLOW_WRITE_CPU_SECONDS))

    async def _wait_for_fault(self, call: Call, task: LiveTask) -> None:
        """The write would end the job, so a fault that is aimed at the job must come now."""
        for hold in [it for it in self._holds if it.task is task and it.holds_writes]:
            hold.about_to_write.set()
            await call.park_until(hold.over)

    def _is_stalled(self, ids: tuple[str, ...]) -> bool:
        jobs = (self._drill.ledger.job_of.get(id) for id in ids)
        return any(job and job.sent.kind == "stalled" for job in jobs)
