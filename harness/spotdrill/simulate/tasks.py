"""Inert tasks: they start when ECS launches them, exit when they are told to, and do nothing between."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from spotdrill.ecs.task import Task

if TYPE_CHECKING:
    from spotdrill.simulate.simulation import Simulation


class InertTasks:
    """A `Runner`. It also times each recovery: from a fault's first victim until the service is at full strength."""

    def __init__(self, simulation: "Simulation") -> None:
        self.serving: defaultdict[str, dict[Task, None]] = defaultdict(dict)  # running, and not told to stop
        self.recoveries: defaultdict[str, list[float]] = defaultdict(list)
        self.on_launch: Callable[[Task], None] = lambda task: None
        self._simulation = simulation
        self._struck_at: dict[str, float] = {}

    def launch(self, task: Task) -> None:
        self.serving[task.service][task] = None
        self._count_consumer(task, 1)
        self._simulation.cluster.task_running(task)
        self.on_launch(task)
        self._review(task.service)

    def stop(self, task: Task, lead: float = 0) -> None:
        simulation = self._simulation
        self._retire(task)
        seconds = simulation.testbed.simulate.stop_time
        code = 0 if seconds <= task.spec.stop_timeout else 137
        exit_after = lead + min(seconds, task.spec.stop_timeout)
        simulation.clock.call_later(exit_after, lambda: simulation.cluster.task_exited(task, code))
        self._review(task.service)

    def interrupt(self, task: Task, lead: float | None = None) -> None:
        self._struck_at.setdefault(task.service, self._simulation.clock.now())
        self.stop(task, self._simulation.testbed.assume.metadata_lead if lead is None else lead)
        self._simulation.cluster.reclaim(task)

    def kill(self, task: Task) -> None:
        self._struck_at.setdefault(task.service, self._simulation.clock.now())
        self._retire(task)
        self._simulation.cluster.task_exited(task, 137)

    def close(self) -> None:
        """A recovery that is not over counts for as long as it has lasted."""
        for service in list(self._struck_at):
            self._end_recovery(service)

    def _retire(self, task: Task) -> None:
        if task in self.serving[task.service]:
            del self.serving[task.service][task]
            self._count_consumer(task, -1)

    def _count_consumer(self, task: Task, change: int) -> None:
        if task.spec.consumer and (queue := self._simulation.testbed.queue_of(task.spec)):
            self._simulation.queues[queue.sqs_name].add_tasks(change)

    def _review(self, service: str) -> None:
        wanted = self._simulation.cluster.services[service].desired
        if service in self._struck_at and len(self.serving[service]) >= wanted:
            self._end_recovery(service)

    def _end_recovery(self, service: str) -> None:
        self.recoveries[service].append(self._simulation.clock.now() - self._struck_at.pop(service))
