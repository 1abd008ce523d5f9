"""Catches a task at a point, and holds its call there until a fault has landed."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.gateway.caller import Call
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.journal import Journal
from spotdrill.spec.scenario import CALL_POINTS, Phase, Point
from spotdrill.spec.testbed import Testbed

# A kill here stops the call from taking effect. After any other stop, a call that was sent still does, as on AWS.
_BEFORE_IT_APPLIES = ("calling", "writing", "deleting", "extending", "releasing")
_KEPT_ARRIVALS = 1000  # for each point and phase; a tight loop would flood the history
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
    """Waits for an arrival at a point. `left` counts down to the one that it catches."""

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


class Holds:
    def __init__(self, testbed: Testbed, tasks: Tasks, journal: Journal, traces: bool = False) -> None:
        """With `traces`, each arrival is recorded, for an exploration to aim at."""
        self.trap: Trap | None = None
        self.gate: Callable[[Call, LiveTask], Awaitable[None]] | None = None  # each arrival waits for it first
        self._testbed, self._tasks, self._journal, self._ledger = testbed, tasks, journal, journal.ledger
        self._traces = traces
        self._holds: list[Hold] = []
        self._arrivals = Counter[tuple[Point, Phase]]()
        journal.subscribe(self._watch_replies)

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
            self._journal.clock.nudge()

    async def reach(self, call: Call, point: Point, ids: tuple[str, ...], queue: str | None = None) -> bool:
        """Returns when any hold on the call is over. False means that the call must not take effect."""
        task = self._tasks.live.get(call.caller.name)
        # An open poll is a wait already, and by the time the gate opens its queue may no longer be empty.
        if task and self.gate and point != "polling":
            await self.gate(call, task)
        if not task or task.ended.is_set():
            return True
        if point == "writing":
            await self._slow_a_last_write(call, task, ids)
            await self._wait_for_fault(call, task)
        # An SDK's retry of a held call joins the hold.
        same = (hold for hold in self._holds if (hold.task, hold.point, hold.ids) == (task, point, ids))
        joined = None if point == "polling" else next(same, None)
        if hold := None if task.ended.is_set() else joined or await self._catch(call, task, point, ids, queue):
            await call.park_until(hold.over)
            if not call.is_connected() and not task.ended.is_set() and not task.caller.has_notice:
                self._journal.note(events.GaveUp, task.name, point)
        may_stall = point == "writing" and task.is_stopping
        if may_stall and any(job.sent.kind == "stalled" for job in self._ledger.named(ids)):
            self._journal.note(events.Stalled, task.name, ids)
            await call.park_until(task.ended)
            return False
        return not (point in _BEFORE_IT_APPLIES and task.entry.ended and task.entry.ended.by == "kill")

    async def _catch(
        self, call: Call, task: LiveTask, point: Point, ids: tuple[str, ...], queue: str | None
    ) -> Hold | None:
        own_queue = self._testbed.queue_of(task.ecs.spec)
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
        elif point == "received" and trap.is_strict:
            await task.be_strict()
        return None

    def _watch_replies(self, event: Event) -> None:
        """`working` has no call of its own. A task is there once a reply with jobs has reached it."""
        trap = self.trap if self.trap and self.trap.point == "working" else None
        if not ((trap or self._traces) and isinstance(event, events.Replied) and event.outcome == "delivered"):
            return
        task = self._tasks.live.get(event.task)
        ids = tuple(job.id for number in event.leases for job in self._ledger.leases[number].message.jobs)
        if not (task and ids):
            return
        self._trace(task, "working", ids)
        if trap and (trap.frozen is task if trap.freezes else self._watches(trap, task, ids)):
            self._spring(trap, task, ids)

    def _trace(self, task: LiveTask, point: Point, ids: tuple[str, ...]) -> None:
        if self._traces and task.is_consumer and point not in CALL_POINTS:
            phase = self._phase(task, ids)
            self._arrivals[point, phase] += 1
            if self._arrivals[point, phase] <= _KEPT_ARRIVALS:
                self._journal.note(events.Reached, task.name, point, phase, ids)

    def _phase(self, task: LiveTask, ids: tuple[str, ...]) -> Phase:
        if task.caller.has_notice:
            return "draining"
        return "redelivered" if any(len(job.leases) > 1 for job in self._ledger.named(ids)) else "fresh"

    def _watches(self, trap: Trap, task: LiveTask, ids: tuple[str, ...]) -> bool:
        if trap.when and trap.when != self._phase(task, ids):
            return False
        return task.ecs.service == trap.service if trap.service else task.is_consumer or not self._testbed.queues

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
        is_last = any(trap.written.issuperset(reversed(job.units)) for job in self._ledger.named(ids))
        if is_last and trap.left == 1:
            trap.slowed += 1
            await call.park(task.settle(cpu=_SLOW_WRITE_CPU_SECONDS))

    async def _wait_for_fault(self, call: Call, task: LiveTask) -> None:
        """The write would end the job, so a fault that is aimed at the job must come now."""
        for hold in [hold for hold in self._holds if hold.task is task and hold.holds_writes]:
            hold.about_to_write.set()
            await call.park_until(hold.over)
