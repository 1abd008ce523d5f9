"""Whether time may pass faster than it really does. A wrong yes here is a wrong verdict."""

from collections.abc import Awaitable

from spotdrill.clock import Clock
from spotdrill.driver.background import Background
from spotdrill.driver.holds import Holds
from spotdrill.driver.lockstep import Lockstep, Passage
from spotdrill.driver.script import Script
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.errors import say_once
from spotdrill.gateway.gateway import Gateway
from spotdrill.runtime.contract import Host
from spotdrill.runtime.tracing import SWITCH
from spotdrill.tracer.messages import Report

# By how much a timer may be late, as on a busy host, so that a runtime's ticks need not be crossed one by one.
_IDLE_SLACK, _SLACK_WITH_NO_TASK = 0.25, 5.0
# Idle tasks are suspended once they have made nothing but empty polls for so long, or so often.
_IDLE_SECONDS, _IDLE_SECONDS_WITH_A_JOB = 180, 900
_SPINNING_POLLS, _SPINNING_SECONDS = 200, 3
_SHORTEST_SUSPENSION, _WAKING_SECONDS = 5, 1


class Pace:
    def __init__(
        self,
        longest_job: float,
        clock: Clock,
        tasks: Tasks,
        holds: Holds,
        gateway: Gateway,
        host: Host,
        background: Background,
    ) -> None:
        self._clock, self._tasks, self._holds, self._gateway, self._host = clock, tasks, holds, gateway, host
        self._longest_job = longest_job
        self._is_off_clock = False
        self._keeps_real_time = False  # even with no task, or a dependency's locks would outlast their time
        self.lockstep: Lockstep | None = None
        if tracing := host.tracing:
            self.lockstep = Lockstep(clock, tracing, gateway.traffic, background, self._on_report)

    def may_jump(self, gap: float, script: Script) -> bool:
        """Asked while the next timer is `gap` away. A tracer makes the jumps itself, so with one the answer is no."""
        tasks = list(self._tasks)
        is_still = script.is_busy or any(task.has_just_exited for task in tasks)
        if not self.lockstep:
            if tasks:
                self._note_off_clock(self._host.untraced_because)
            return not is_still and self._may_skip(tasks, script)
        if self.lockstep.is_strict and not self._holds.needs_strict_clock:
            self.lockstep.relax()
        if not self._may_skip(tasks, script):
            flow = Passage("flow", gap)
            self.lockstep.steer(None if is_still or not script.may_jump else flow, flow)
        else:
            self.lockstep.steer(None if is_still else self._fastest(tasks, gap), Passage("skip", gap))
        return False

    def _may_skip(self, tasks: list[LiveTask], script: Script) -> bool:
        clock, inlet = self._clock, self._gateway.inlet
        if not script.may_jump or clock.mode == "real" or clock.is_held or inlet.is_expecting or self._keeps_real_time:
            return False
        return not any(self._is_off_clock or task.ecs.spec.clock == "real" or not task.has_begun for task in tasks)

    def _fastest(self, tasks: list[LiveTask], gap: float) -> Passage:
        if not tasks:
            return Passage("skip", gap, _SLACK_WITH_NO_TASK)
        if not all(map(self._only_waits_for_work, tasks)):
            return Passage("skip", gap)
        if all(map(self._has_long_been_idle, tasks)):
            seconds = self._clock.until_next_event() - _WAKING_SECONDS
            if seconds > _SHORTEST_SUSPENSION:
                return Passage("suspend", seconds)
        # A job of many short sleeps would grow by the slack at each.
        return Passage("skip", gap, 0 if any(task.has_work for task in tasks) else _IDLE_SLACK)

    def _only_waits_for_work(self, task: LiveTask) -> bool:
        queues, caller = self._gateway.queues, task.caller
        has_work_waiting = any(name in queues and queues[name].has_deliverable for name in caller.polled)
        return task.is_consumer and caller.empty_polls > 0 and not (task.is_stopping or has_work_waiting)

    def _has_long_been_idle(self, task: LiveTask) -> bool:
        idle_for = self._clock.now() - max(task.caller.busy_at, task.progress_at)
        if task.has_work:
            return idle_for > max(_IDLE_SECONDS_WITH_A_JOB, 2 * self._longest_job)
        return idle_for > (_SPINNING_SECONDS if task.caller.empty_polls > _SPINNING_POLLS else _IDLE_SECONDS)

    def _on_report(self, report: Report) -> Awaitable[None] | None:
        for tree, host, port in report.peers:
            if dependency := self._gateway.traffic.off_clock.get(port):
                self._note_off_clock(f"{self._owner(tree)} talks to {dependency}")
                self._keeps_real_time = True
            elif port not in self._gateway.traffic.places:
                peer = f"{host}:{port}" if port else host
                remedy = "Start it under `dependencies:` or `compose:`, or from the worker's own command"
                self._note_off_clock(f"{self._owner(tree)} talks to {peer}, which keeps real time. {remedy}")
        for tree, what in report.obstacles:
            self._note_off_clock(f"{self._owner(tree)} {what}. If it fails for that, set {SWITCH}=1")
        writers = {task for tree in report.writers if (task := self._tasks.live.get(tree.partition("/")[0]))}
        return _flush(writers) if writers else None

    def _owner(self, tree: str) -> str:
        """The same words in every scenario, so that the line is shown once."""
        name, _, part = tree.partition("/")
        return next((task.ecs.service for task in self._tasks.all if task.name == name), part or "a task")

    def _note_off_clock(self, reason: str) -> None:
        if not self._is_off_clock and self._clock.mode != "real":
            say_once(f"Time is not skipped while a task runs: {reason}.")
        self._is_off_clock = True


async def _flush(tasks: set[LiveTask]) -> None:
    for task in tasks:
        if task.launched.is_set():
            await task.running.flush_output()
