"""Inert tasks: they start when ECS launches them, exit when they are told to, and do nothing between."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from spotdrill.clock import Clock
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.task import Task
from spotdrill.simulate.queue_model import QueueModel
from spotdrill.spec.testbed import Testbed


class InertTasks:
    """A cluster's `Runner`. It times each recovery too: from a fault's first victim until full strength."""

    cluster: Cluster  # which needs its runner before it can be made

    def __init__(self, testbed: Testbed, clock: Clock, queues: Mapping[str, QueueModel]) -> None:
        self.serving: defaultdict[str, dict[Task, None]] = defaultdict(dict)  # running, and not told to stop
        self.recoveries: defaultdict[str, list[float]] = defaultdict(list)
        self.on_launch: Callable[[Task], None] = lambda task: None
        self._testbed, self._clock = testbed, clock
        consumed = {name: testbed.queue_of(service) for name, service in testbed.services.items() if service.consumer}
        self._queues = {name: queues[queue.sqs_name] for name, queue in consumed.items() if queue}
        self._struck_at: dict[str, float] = {}

    def launch(self, task: Task) -> None:
        self.serving[task.service][task] = None
        self._count_consumer(task, 1)
        self.cluster.task_running(task)
        if task.restarted_at is None:
            self.on_launch(task)
        if task.spec.is_health_checked:  # an inert container passes its first check
            seconds = max(container.health_timing.interval for container in task.spec.checked_containers.values())
            self._clock.call_later(seconds, lambda: self.cluster.task_checked(task, True))
        self._review(task.service)

    def stop(self, task: Task, lead: float = 0) -> None:
        self._retire(task)
        seconds = self._testbed.simulate.stop_time
        code = 0 if seconds <= task.spec.stop_timeout else 137
        exit_after = lead + min(seconds, task.spec.stop_timeout)
        self._clock.call_later(exit_after, lambda: self.cluster.task_exited(task, code))
        self._review(task.service)

    def interrupt(self, task: Task, lead: float | None = None) -> None:
        self._struck_at.setdefault(task.service, self._clock.now())
        self.stop(task, self._testbed.assume.metadata_lead if lead is None else lead)
        self.cluster.reclaim(task)

    def kill(self, task: Task) -> None:
        self._struck_at.setdefault(task.service, self._clock.now())
        self._retire(task)
        self.cluster.task_exited(task, 137)

    def close(self) -> None:
        """A recovery that is not over counts for as long as it has lasted."""
        for service, struck_at in self._struck_at.items():
            self.recoveries[service].append(self._clock.now() - struck_at)

    def _retire(self, task: Task) -> None:
        if task in self.serving[task.service]:
            del self.serving[task.service][task]
            self._count_consumer(task, -1)

    def _count_consumer(self, task: Task, change: int) -> None:
        if queue := self._queues.get(task.service):
            queue.add_tasks(change)

    def _review(self, service: str) -> None:
        if service in self._struck_at and len(self.serving[service]) >= self.cluster.services[service].desired:
            self.recoveries[service].append(self._clock.now() - self._struck_at.pop(service))
