"""One service's scheduler: it keeps the desired count, and rolls deployments out and back."""

import itertools
import math
import random
from collections import Counter, deque
from dataclasses import dataclass

from spotdrill.clock import Clock
from spotdrill.ecs.backoff import Backoff
from spotdrill.ecs.capacity import Capacity
from spotdrill.ecs.lifecycle import Lifecycle
from spotdrill.ecs.names import Names
from spotdrill.ecs.outbox import Outbox
from spotdrill.ecs.placement import leaving_order, split
from spotdrill.ecs.task import Deployment, StopCode, Task
from spotdrill.history.ecs_events import RolloutState, ServiceCounted
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.service import Provider, Service, Strategy

_LONGEST_START_THROTTLE_SECONDS = 27 * 60
_IMPAIRED_AFTER_ATTEMPTS = 3
_MESSAGES_KEPT = 100
_NO_CAPACITY = (
    "was unable to place a task. Reason: Capacity is unavailable at this time. "
    "Please try again later or in a different availability zone."
)
_NO_ROOM = (
    "was unable to stop or start tasks during a deployment because of the service deployment configuration. "
    "Update the minimumHealthyPercent or maximumPercent value and try again."
)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the services of a cluster share."""

    names: Names
    clock: Clock
    outbox: Outbox
    lifecycle: Lifecycle
    capacity: Capacity
    assume: Assumptions
    rng: random.Random


class Scheduler:
    """Each public method changes the state and then calls `reconcile`, which alone starts and stops tasks for it."""

    def __init__(self, name: str, spec: Service, around: Surroundings) -> None:
        self.name = name
        self.settings = spec  # the source of the percentages and the circuit breaker, which outlive deployments
        self.desired = spec.scaling.within(spec.desired_count) if spec.scaling else spec.desired_count
        self.created_at = around.clock.timestamp()
        self.running = 0
        self.steady = False
        self.tasks: list[Task] = []  # not yet exited
        self.revisions = [spec]
        self.messages: deque[tuple[float, str]] = deque(maxlen=_MESSAGES_KEPT)  # newest first, with their dates
        self._around = around
        self._numbers = itertools.count(1)
        self._placements = Backoff(around.clock, around.assume, around.assume.retry_longest, self.reconcile)
        self._starts = Backoff(around.clock, around.assume, _LONGEST_START_THROTTLE_SECONDS, self.reconcile)
        self._announced_steady = False
        # A testbed opens on a service that is already deployed.
        self.primary = self._completed = self._new_deployment(spec, 1)
        self.primary.state, self.primary.reason = "COMPLETED", f"ECS deployment {self.primary.id} completed."

    @property
    def deployments(self) -> list[Deployment]:
        return list(dict.fromkeys([self.primary, *(task.deployment for task in reversed(self.tasks))]))

    @property
    def pending(self) -> int:
        return len(self.tasks) - self.running

    @property
    def is_deploying(self) -> bool:
        return self.primary.state == "IN_PROGRESS"

    def start(self) -> None:
        self._count()
        self._launch_missing([], at_once=True)
        self.reconcile()

    def scale(self, count: int) -> None:
        if count != self.desired:
            self.desired = count
            self._count()
        self.reconcile()

    def deploy(self, revision: int, strategy: Strategy, count: int) -> None:
        if revision != self.primary.revision:
            self._starts.reset()
        spec = self.revisions[revision - 1].model_copy(update={"capacity_providers": strategy})
        deployment = self._new_deployment(spec, revision)
        self._roll_out(deployment, f"ECS deployment {deployment.id} in progress.")
        self.scale(count)

    def stop(self, task: Task, code: StopCode, reason: str, signal: bool = True) -> None:
        if task.desired_status == "RUNNING":
            self._stop(task, code, reason, signal)
            self.reconcile()

    def task_running(self, task: Task) -> None:
        self._around.lifecycle.started(task)
        self.running += 1
        self._count()
        if task.desired_status == "RUNNING":
            if task.deployment is self.primary:
                self._starts.reset()
            if not task.healthy:
                self._around.lifecycle.then(task, task.spec.healthy_after, lambda: self._turn_healthy(task))
        self.reconcile()

    def task_exited(self, task: Task, exit_code: int, out_of_memory: bool) -> None:
        was_running = task.running
        failed = task.desired_status == "RUNNING" and task.deployment is self.primary
        self._around.lifecycle.exited(task, exit_code, out_of_memory)
        self.tasks.remove(task)
        if was_running:
            self.running -= 1
            self._count()
        elif failed:  # only a task that never ran is throttled
            self._starts.fail()
            if self._starts.failures >= _IMPAIRED_AFTER_ATTEMPTS:
                self._act("SERVICE_TASK_START_IMPAIRED", "is unable to consistently start tasks successfully.")
        if failed and not task.healthy:
            self._count_failure()
        self.reconcile()

    def reconcile(self) -> None:
        current = [task for task in self.tasks if task.deployment is self.primary and task.desired_status == "RUNNING"]
        if len(current) > self.desired:
            current = self._stop_surplus(current)
        if len(current) < len(self.tasks):
            self._stop_old(current)
        if len(current) < self.desired and self.primary.state != "FAILED" and not self._starts.is_waiting:
            self._launch_missing(current)
        self._review(current)
        self._around.outbox.flush()

    @property
    def _floor(self) -> int:
        return math.ceil(self.desired * self.settings.minimum_healthy_percent / 100)

    @property
    def _ceiling(self) -> int:
        return self.desired * self.settings.maximum_percent // 100

    def _shares(self) -> dict[Provider, int]:
        return split(self.primary.spec.capacity_providers, self.desired, self._around.assume)

    def _stop_surplus(self, current: list[Task]) -> list[Task]:
        leaving = leaving_order(current, self._shares(), self._around.assume)
        for task in itertools.islice(leaving, len(current) - self.desired):
            self._retire(task)
        return [task for task in current if task.desired_status == "RUNNING"]

    def _stop_old(self, current: list[Task]) -> None:
        old = [task for task in self.tasks if task.deployment is not self.primary and task.desired_status == "RUNNING"]
        if not old:
            return
        may_dip = self._around.assume.deployment_stops_early or self._ceiling == self.desired
        floor = self._floor if may_dip and self.primary.state != "FAILED" else self.desired
        spare = sum(task.healthy and task.running for task in (*current, *old)) - floor
        for task in leaving_order(old, self._shares(), self._around.assume):
            counts = task.healthy and task.running
            if not task.running or spare >= counts:
                spare -= counts
                self._retire(task)

    def _launch_missing(self, current: list[Task], at_once: bool = False) -> None:
        # A task that is draining still takes up room, which is what keeps a singleton single.
        room = min(self.desired - len(current), self._ceiling - len(self.tasks))
        shares, first = self._shares(), self._around.assume.launch_first
        for provider in sorted(shares, key=lambda name: name != first):
            by_zone = Counter(task.zone for task in current if task.provider == provider)
            count = min(room, shares[provider] - by_zone.total())
            zones = self._find_zones(provider) if count > 0 else []
            for _ in range(count if zones else 0):
                zone = min(zones, key=by_zone.__getitem__)
                by_zone[zone] += 1
                room -= 1
                current.append(self._place(provider, zone, at_once))

    def _find_zones(self, provider: Provider) -> list[str]:
        """Spot that cannot be had is tried again later. On-Demand never stands in for it."""
        zones = list(self._around.capacity.open_zones(provider))
        if provider == "FARGATE":
            return zones
        if self._placements.is_waiting:
            return []
        if zones:
            self._placements.reset()
        else:
            self._placements.fail()
            deployment, wait = self.primary, self._around.assume.placement_failure_after
            self._around.clock.call_later(wait, lambda: self._report_no_capacity(deployment))
        return zones

    def _report_no_capacity(self, deployment: Deployment) -> None:
        if deployment is self.primary:
            self._act("SERVICE_TASK_PLACEMENT_FAILURE", _NO_CAPACITY)
            if self._around.assume.drought_trips_breaker:
                self._count_failure()
            self.reconcile()

    def _place(self, provider: Provider, zone: str, at_once: bool) -> Task:
        around, spec, number = self._around, self.primary.spec, next(self._numbers)
        task_id = f"{around.rng.getrandbits(128):032x}"
        arn = around.names.task_arn(task_id)
        task = Task(f"{self.name}-{number}", number, self.name, self.primary, provider, zone, task_id, arn)
        self.tasks.append(task)
        if at_once:
            task.healthy = True
            around.lifecycle.provision(task, None)
        else:
            jitter = around.rng.uniform(0, spec.launch_jitter)
            around.lifecycle.provision(task, around.capacity.take_launch_slot() + spec.launch_time + jitter)
        self._say(f"has started 1 tasks: (task {task_id}).")
        return task

    def _retire(self, task: Task) -> None:
        self._stop(
            task, "ServiceSchedulerInitiated", f"Scaling activity initiated by (deployment {task.deployment.id})"
        )
        self._say(f"has stopped 1 running tasks: (task {task.id}).")

    def _stop(self, task: Task, code: StopCode, reason: str, signal: bool = True) -> None:
        self._around.lifecycle.stop(task, code, reason, signal)
        if task.exited:
            self.tasks.remove(task)

    def _turn_healthy(self, task: Task) -> None:
        task.healthy = True
        if task.deployment.state == "IN_PROGRESS":
            task.deployment.failed_tasks = 0  # resetOnHealthyTask
        if self.primary.state != "COMPLETED":
            self.reconcile()

    def _review(self, current: list[Task]) -> None:
        wanted = sum(task.desired_status == "RUNNING" for task in self.tasks)
        self.steady = wanted == len(current) == self.desired and all(task.running for task in current)
        is_quiet = self.steady and len(self.tasks) == wanted
        if self.primary.state == "IN_PROGRESS":
            if is_quiet and all(task.healthy for task in current):
                self._completed = self.primary
                self._set_state("COMPLETED", f"ECS deployment {self.primary.id} completed.")
                self._say(f"(deployment {self.primary.id}) deployment completed.")
            elif not current and self._floor == self._ceiling == wanted > 0 and _NO_ROOM not in self.messages[0][1]:
                self._say(_NO_ROOM)
        is_quiet = is_quiet and self.primary.state == "COMPLETED"
        if is_quiet and not self._announced_steady:
            self._act("SERVICE_STEADY_STATE", "has reached a steady state.")
        self._announced_steady = is_quiet

    def _count_failure(self) -> None:
        if self.primary.state != "IN_PROGRESS":
            return
        self.primary.failed_tasks += 1
        breaker = self.settings.circuit_breaker
        usual_threshold = min(max(math.ceil(self.desired / 2), 3), 200)
        if breaker is None or self.primary.failed_tasks < (breaker.threshold or usual_threshold):
            return
        self._set_state("FAILED", "ECS deployment circuit breaker: task failed to start.")
        self._say(f"(deployment {self.primary.id}) deployment failed: tasks failed to start.")
        if breaker.rollback and self._completed is not self.primary:
            back = self._completed
            self._starts.reset()
            self._say(f"rolling back to deployment {back.id}.")
            self._roll_out(back, f"ECS deployment circuit breaker: rolling back to deploymentId {back.id}.")

    def _new_deployment(self, spec: Service, revision: int) -> Deployment:
        date = self._around.clock.timestamp()
        return Deployment(f"ecs-svc/{self._around.rng.randrange(10**19):019}", spec, revision, date, date)

    def _roll_out(self, deployment: Deployment, reason: str) -> None:
        self.primary = deployment
        deployment.failed_tasks = 0
        self._placements.reset()  # this is how a forced deployment escapes the back-off
        self._set_state("IN_PROGRESS", reason)

    def _set_state(self, state: RolloutState, reason: str) -> None:
        self.primary.state, self.primary.reason = state, reason
        self.primary.updated_at = self._around.clock.timestamp()
        self._around.outbox.deployment_changed(self.name, self.primary)

    def _count(self) -> None:
        self._around.outbox.record(ServiceCounted(self._around.clock.now(), self.name, self.running, self.desired))

    def _act(self, event_name: str, text: str) -> None:
        self._around.outbox.service_acted(self.name, event_name, self._say(text))

    def _say(self, text: str) -> str:
        message = f"(service {self.name}) {text}"
        self.messages.appendleft((self._around.clock.timestamp(), message))
        return message
