"""One task, from its launch to its end."""

import asyncio
import math
from typing import TYPE_CHECKING, Literal

from spotdrill.clock import Timer
from spotdrill.driver.background import first_of
from spotdrill.driver.environment import Environment
from spotdrill.driver.output import TaskLog
from spotdrill.driver.turns import TIMED
from spotdrill.ecs import metadata
from spotdrill.ecs.task import Task
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.runtime.contract import Exit, Launch, Running
from spotdrill.spec.values import format_duration

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_QUIET_START = 0.1  # a worker that is still asleep after this is waiting for something, and needs no core
_LONGEST_GUESS = 10  # in real seconds, at whether an untraced task has gone quiet
_LAST_CALLS_SECONDS = 1.0  # a request sent just before the exit is still served


class LiveTask:
    def __init__(self, task: Task, drill: "Drill") -> None:
        self.ecs = task
        self.name = task.name
        self.caller = Caller(task.name)
        self.entry = drill.ledger.task(task.name)
        self.is_consumer = drill.testbed.consumes(task.spec)
        self.log = TaskLog(task.name, drill.logs)
        self.launched = asyncio.Event()
        self.can_hear = asyncio.Event()  # it has had its chance to install a signal handler
        self.ended = asyncio.Event()
        self.is_stopping = False
        self.is_frozen = False
        self.has_begun = False  # it has had its turn at the cores
        self.progress_at = 0.0
        self.spoiled_at = -math.inf  # when a fault last spoiled one of its calls
        self.may_be_blocked = False
        self._drill = drill
        self._running: Running | None = None
        self._killed_by: Literal["kill", "stop-timeout", "teardown"] | None = None
        self._stop_timer: Timer | None = None
        self._is_late = False

    @property
    def running(self) -> Running:
        assert self._running
        return self._running

    @property
    def is_starting(self) -> bool:
        if not self.launched.is_set():
            return True
        return not (self._is_late or (self.caller.polled if self.is_consumer else self.can_hear.is_set()))

    @property
    def has_just_exited(self) -> bool:
        """And the history does not show it yet."""
        return self._running is not None and self._running.exited.done() and not self.ended.is_set()

    @property
    def has_work(self) -> bool:
        return bool(self.entry.holding or self.entry.owing)

    def note_progress(self) -> None:
        self.progress_at, self.may_be_blocked = self._drill.clock.now(), True

    async def live(self) -> None:
        drill = self._drill
        is_timed = not drill.ledger.faults or drill.testbed.expect.is_timed
        backlog = sum(len(queue.messages) for queue in drill.gateway.queues.values())
        async with drill.stage.turns.take(TIMED if is_timed else backlog):
            await self._launch()
            await first_of(self.can_hear.wait(), self.settle(after=_QUIET_START), asyncio.shield(self.running.exited))
        if not self.is_consumer:
            self.can_hear.set()
        self.has_begun = True
        watch = drill.clock.call_later(self.ecs.spec.start_timeout, self._start_timed_out)
        try:
            exit = await asyncio.shield(self.running.exited)
            await drill.clock.caught_up()
            self._record_end(exit)
        finally:
            watch.cancel()
        await asyncio.sleep(_LAST_CALLS_SECONDS)
        drill.gateway.shut(self.caller)

    async def stop(self, lead: float = 0) -> None:
        """The stop signal after `lead`, then SIGKILL at stopTimeout. Returns once the first of these is under way."""
        if self.is_stopping:
            return
        self.is_stopping = True
        if lead:
            self._drill.clock.call_later(lead, lambda: self._drill.background.spawn(self._signal(), holds_clock=True))
        else:
            await self._signal()

    async def kill(self, by: Literal["kill", "stop-timeout", "teardown"]) -> None:
        await self.launched.wait()
        if not self.running.exited.done():
            self._killed_by = self._killed_by or by
            await self.running.kill()
        await self.ended.wait()

    async def freeze(self, seconds: float) -> None:
        await self.launched.wait()
        await self.running.freeze()
        self.is_frozen = True
        self._drill.record(events.Frozen(self._drill.clock.now(), self.name, seconds))
        self._drill.clock.call_later(seconds, lambda: self._drill.background.spawn(self._thaw(), holds_clock=True))

    async def settle(self, after: float = 0, cpu: float | None = None, only_parents: bool = False) -> None:
        """Let `after` pass, and wait until all is quiet or the task has ended. It gives up after `cpu` seconds of work.

        With `only_parents`, a timer wakes only a process that has children.
        """
        if lockstep := self._drill.pace.lockstep:
            with lockstep.watch(after, cpu, only_parents) as outcome:
                await first_of(outcome, self.ended.wait())
                if outcome.cancelled() or not outcome.result():
                    await self.running.flush_output()
                await self._drill.clock.caught_up()
        else:
            await first_of(self._seem_to_settle(0 if only_parents else after, cpu), self.ended.wait())

    def saw_metadata(self, shows_status: bool) -> None:
        if shows_status and self.ecs.desired_status == "STOPPED" and not self.entry.saw_stopped:
            self._give_notice()
            self._drill.record(events.SawStopped(self._drill.clock.now(), self.name))

    async def _launch(self) -> None:
        drill, spec = self._drill, self.ecs.spec
        await drill.gateway.open(self.caller)
        address = await drill.host.expose(self.caller.port)
        self.caller.url = address.url
        environment = Environment(drill.testbed, drill.account, address, spec)
        uris = metadata.environment(self.ecs, address.url)
        launch = Launch(
            self.name, spec, address, environment.expand, lambda own: environment.around(own) | uris, self._on_output
        )
        self._running = await drill.host.launch(launch)
        drill.record(events.TaskStarted(drill.clock.now(), self.name, self.ecs.service, spec.stop_timeout, spec.init))
        drill.cluster.task_running(self.ecs)
        self.launched.set()

    def _on_output(self, chunk: bytes) -> None:
        self._drill.clock.when_caught_up(lambda: self.log.feed(chunk))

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
        drill = self._drill
        self.running.read_output()
        self._give_notice()
        drill.record(events.Signalled(drill.clock.now(), self.name, self.running.stop_signal, processes))
        await self.running.stop()
        self._stop_timer = drill.clock.call_later(
            self.ecs.spec.stop_timeout, lambda: drill.background.spawn(self.kill("stop-timeout"), holds_clock=True)
        )

    def _give_notice(self) -> None:
        self.caller.has_notice = True
        self.caller.empty_polls = 0  # so that its next polls are recorded

    async def _thaw(self) -> None:
        await self.running.thaw()
        self.is_frozen = False
        self.note_progress()

    def _start_timed_out(self) -> None:
        if self.is_starting and not self._service_has_worked():
            did = "never asked for a message" if self.entry.called else "made no call to the testbed"
            self._drill.background.fail(
                TestbedError(
                    f"{self.name} {did} within start_timeout ({format_duration(self.ecs.spec.start_timeout)}). "
                    "It should read QUEUE_URL and AWS_ENDPOINT_URL; an SDK that cannot needs ${endpoint} in `env`."
                )
            )
        self._is_late = True
        self.can_hear.set()

    def _service_has_worked(self) -> bool:
        return any(it.caller.polled for it in self._drill.tasks.all if it.ecs.service == self.ecs.service)

    def _record_end(self, exit: Exit) -> None:
        drill = self._drill
        self.log.close()
        self.caller.has_ended = True
        if self._stop_timer:
            self._stop_timer.cancel()
        killed_by = self._killed_by if exit.code == 137 else None  # it may have got out just ahead of the kill
        by: Literal["itself", "out-of-memory"] = "out-of-memory" if exit.out_of_memory else "itself"
        output = tuple(self.log.tail) if (killed_by or by) != "teardown" else ()
        drill.record(events.TaskEnded(drill.clock.now(), self.name, exit.code, killed_by or by, output, exit.container))
        drill.tasks.forget(self)
        self.ended.set()
        if self._killed_by == "teardown":
            return
        drill.cluster.task_exited(self.ecs, exit.code, exit.out_of_memory)
        if self.is_consumer and not (killed_by or self.is_stopping or exit.out_of_memory or self._service_has_worked()):
            raise TestbedError(f"{self.name} exited with status {exit.code} before it asked for a message.")
