"""A task's way from PROVISIONING to DELETED."""

from collections.abc import Callable
from typing import Protocol

from spotdrill.clock import Clock
from spotdrill.ecs.outbox import Outbox
from spotdrill.ecs.task import Status, StopCode, Task
from spotdrill.history.ecs_events import Restarted
from spotdrill.spec.assumptions import Assumptions

_PROVISIONING_SHARE = 0.5  # of the launch time; the image pull takes the rest
_STOPPED_TASKS_KEPT_SECONDS = 3600
_DATES: dict[Status, tuple[str, ...]] = {
    "PROVISIONING": ("createdAt",),
    "PENDING": ("connectivityAt", "pullStartedAt"),
    "RUNNING": ("startedAt",),
    "STOPPED": ("stoppedAt",),
}


class Runner(Protocol):
    def launch(self, task: Task) -> None:
        """The launch time is over: start the task's processes."""

    def stop(self, task: Task) -> None:
        """Send a launched task its stop signal, and SIGKILL at its stopTimeout."""


class Lifecycle:
    def __init__(self, clock: Clock, outbox: Outbox, runner: Runner, assume: Assumptions) -> None:
        self.known: dict[str, Task] = {}  # by id: all that the API can still describe
        self._clock = clock
        self._outbox = outbox
        self._runner = runner
        self._assume = assume

    def provision(self, task: Task, seconds: float | None) -> None:
        """With no `seconds` the task is launched at once."""
        self.known[task.id] = task
        self._enter(task, "PROVISIONING")
        if seconds is None:
            self._enter(task, "PENDING")
            self._launch(task)
            return
        ready_at = self._clock.now() + seconds

        def pull() -> None:
            self._enter(task, "PENDING")
            self.then(task, ready_at - self._clock.now(), lambda: self._launch(task))

        self.then(task, seconds * _PROVISIONING_SHARE, pull)

    def started(self, task: Task) -> None:
        task.running = True
        if task.desired_status == "RUNNING":
            self._enter(task, "ACTIVATING")
            self._enter(task, "RUNNING")
        else:
            task.dates["startedAt"] = self._clock.timestamp()

    def stop(self, task: Task, code: StopCode, reason: str, signal: bool = True) -> None:
        self._mark_stopped(task, code, reason)
        self._enter(task, task.last_status)  # the warning: only the desired status has changed
        if not task.launched:
            self._deprovision(task)
            return
        if task.running:
            self._enter(task, "DEACTIVATING")
        self._enter(task, "STOPPING")
        if signal:
            self._outbox.defer(lambda: self._runner.stop(task))

    def exited(self, task: Task, exit_code: int, out_of_memory: bool) -> None:
        if task.desired_status == "RUNNING" and task.running:
            self._mark_stopped(task, "EssentialContainerExited", "Essential container in task exited")
        elif task.desired_status == "RUNNING":
            self._mark_stopped(task, "TaskFailedToStart", "CannotStartContainerError: the container did not start")
        task.exit_code, task.out_of_memory = exit_code, out_of_memory
        task.dates["executionStoppedAt"] = self._clock.timestamp()
        self._deprovision(task)

    def restart(self, task: Task, name: str) -> None:
        """The history shows one run end and another begin. ECS itself announces nothing."""
        self._outbox.record(Restarted(self._clock.now(), task.name, name))
        self._outbox.record_task(task, "DEPROVISIONING")
        task.name, task.restarted_at = name, self._clock.timestamp()
        self._outbox.record_task(task, "PENDING")
        self._outbox.record_task(task, "RUNNING")
        self._outbox.defer(lambda: self._runner.launch(task))

    def then(self, task: Task, seconds: float, step: Callable[[], object]) -> None:
        """A task has one next step, which a stop cancels."""

        def take() -> None:
            step()
            self._outbox.flush()

        task.next_step = self._clock.call_later(seconds, take)

    def _launch(self, task: Task) -> None:
        task.launched = True
        task.dates["pullStoppedAt"] = self._clock.timestamp()
        self._outbox.defer(lambda: self._runner.launch(task))

    def _mark_stopped(self, task: Task, code: StopCode, reason: str) -> None:
        if task.next_step is not None:
            task.next_step.cancel()
        task.desired_status, task.stop_code, task.stopped_reason = "STOPPED", code, reason
        task.dates["stoppingAt"] = self._clock.timestamp()

    def _deprovision(self, task: Task) -> None:
        def forget() -> None:
            del self.known[task.id]
            self._enter(task, "DELETED")

        def finish() -> None:
            self._enter(task, "STOPPED")
            self.then(task, _STOPPED_TASKS_KEPT_SECONDS, forget)

        task.running, task.exited = False, True
        self._enter(task, "DEPROVISIONING")
        self.then(task, self._assume.deprovision_time, finish)

    def _enter(self, task: Task, status: Status) -> None:
        task.last_status = status
        task.version += 1
        for name in _DATES.get(status, ()):
            task.dates.setdefault(name, self._clock.timestamp())
        self._outbox.task_changed(task)
