"""One task: its state, and what can be done to its processes."""

import asyncio
import math
from typing import Literal

from spotdrill.clock import Timer
from spotdrill.driver.background import Background, first_of
from spotdrill.driver.lockstep import Lockstep
from spotdrill.driver.output import TaskLog
from spotdrill.ecs.task import Task
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.runtime.contract import Exit, Running

Killer = Literal["kill", "stop-timeout", "teardown"]

_LONGEST_GUESS = 10  # in real seconds, at whether an untraced task has gone quiet


class LiveTask:
    running: Running  # once `launched` is set

    def __init__(
        self,
        task: Task,
        is_consumer: bool,
        log: TaskLog,
        journal: Journal,
        background: Background,
        lockstep: Lockstep | None,
    ) -> None:
        self.ecs, self.name, self.is_consumer, self.log = task, task.name, is_consumer, log
        self.caller = Caller(task.name)
        self.entry = journal.ledger.task(task.name)
        self.launched = asyncio.Event()
        self.can_hear = asyncio.Event()  # it has had its chance to install a signal handler
        self.ended = asyncio.Event()
        self.is_stopping = False
        self.is_frozen = False
        self.is_late = False  # start_timeout has passed
        self.has_begun = False  # it has had its turn at the cores
        self.killed_by: Killer | None = None
        self.progress_at = 0.0
        self.spoiled_at = -math.inf  # when a fault last spoiled one of its calls
        self._may_be_blocked = False
        self._journal, self._clock, self._background, self._lockstep = journal, journal.clock, background, lockstep
        self._stop_timer: Timer | None = None

    @property
    def is_starting(self) -> bool:
        if not self.launched.is_set():
            return True
        return not (self.is_late or (self.caller.polled if self.is_consumer else self.can_hear.is_set()))

    @property
    def has_just_exited(self) -> bool:
        """Its processes are gone, and the history does not show it yet."""
        return self.launched.is_set() and self.running.exited.done() and not self.ended.is_set()

    @property
    def has_work(self) -> bool:
        return bool(self.entry.holding or self.entry.owing)

    @property
    def may_want_cpu(self) -> bool:
        return self._lockstep is not None and not self._lockstep.is_quiet

    def note_progress(self) -> None:
        self.progress_at, self._may_be_blocked = self._clock.now(), True

    def note_empty_poll(self) -> None:
        """The long poll may have kept it from the messages that it holds, so its time for them starts again, once."""
        if self._may_be_blocked:
            self.progress_at, self._may_be_blocked = self._clock.now(), False

    def note_metadata_read(self) -> None:
        if self.ecs.desired_status == "STOPPED" and not self.entry.saw_stopped:
            self._give_notice()
            self._journal.note(events.SawStopped, self.name)

    def note_exit(self, exit: Exit) -> None:
        self.log.close()
        self.caller.has_ended = True
        if self._stop_timer:
            self._stop_timer.cancel()
        killed_by = self.killed_by if exit.code == 137 else None  # it may have got out just ahead of the kill
        by: Literal["itself", "out-of-memory"] = "out-of-memory" if exit.out_of_memory else "itself"
        output = () if killed_by == "teardown" else tuple(self.log.tail)
        self._journal.note(events.TaskEnded, self.name, exit.code, killed_by or by, output, exit.container)
        self.ended.set()

    async def stop(self, lead: float = 0) -> None:
        """The stop signal after `lead`, then SIGKILL at stopTimeout. Returns once the first of these is under way."""
        if self.is_stopping:
            return
        self.is_stopping = True
        if lead:
            self._background.later(lead, self._signal)
        else:
            await self._signal()

    async def kill(self, by: Killer) -> None:
        await self.launched.wait()
        if not self.running.exited.done():
            self.killed_by = self.killed_by or by
            await self.running.kill()
        await self.ended.wait()

    async def freeze(self, seconds: float) -> None:
        await self.launched.wait()
        await self.running.freeze()
        self.is_frozen = True
        self._journal.note(events.Frozen, self.name, seconds)
        self._background.later(seconds, self._thaw)

    async def be_strict(self) -> None:
        """From now on its timers wait until all is quiet, so that none outruns a fault."""
        if self._lockstep:
            await self._lockstep.be_strict()

    async def settle(self, after: float = 0, cpu: float | None = None, only_parents: bool = False) -> None:
        """Let `after` pass, and wait until all is quiet or the task has ended. It gives up after `cpu` seconds of work.

        With `only_parents`, a timer wakes only a process that has children.
        """
        if self._lockstep:
            with self._lockstep.watch(after, cpu, only_parents) as outcome:
                await first_of(outcome, self.ended.wait())
                if outcome.cancelled() or not outcome.result():
                    await self.running.flush_output()
                await self._clock.caught_up()
        else:
            await first_of(self._seem_to_settle(0 if only_parents else after, cpu), self.ended.wait())

    async def _seem_to_settle(self, after: float, cpu: float | None) -> None:
        await asyncio.sleep(after)
        await self.running.settle(_LONGEST_GUESS, cpu)

    async def _signal(self) -> None:
        # No worker can handle a signal while its interpreter is still loading, so that is not held against it.
        if not self.can_hear.is_set():
            await first_of(self.can_hear.wait(), self.ended.wait())
        processes = await self.running.processes()
        if self.ended.is_set():
            return
        self.running.read_output()
        self._give_notice()
        self._journal.note(events.Signalled, self.name, self.running.stop_signal, processes)
        await self.running.stop()
        self._stop_timer = self._background.later(self.ecs.spec.stop_timeout, lambda: self.kill("stop-timeout"))

    def _give_notice(self) -> None:
        self.caller.has_notice = True
        self.caller.empty_polls = 0  # so that its next polls are recorded

    async def _thaw(self) -> None:
        await self.running.thaw()
        self.is_frozen = False
        self.note_progress()
