"""One service's scheduler: it keeps the desired count, and rolls deployments out and back."""

import math
from collections import deque
from typing import Literal

from spotdrill.ecs.backoff import Backoff
from spotdrill.ecs.launcher import Launcher, Surroundings
from spotdrill.ecs.placement import split
from spotdrill.ecs.roster import HEALTHY, RUNNING, STARTING, Roster
from spotdrill.ecs.task import Deployment, StopCode, Task
from spotdrill.history.ecs_events import HealthChanged, RolloutState, ServiceCounted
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


class Scheduler:
    """Each public method changes the state and then calls `reconcile`, which alone starts and stops tasks for it."""

    def __init__(self, name: str, spec: Service, around: Surroundings) -> None:
        self.name = name
        self.settings = spec  # the source of the percentages and the circuit breaker, which outlive deployments
        self.desired = spec.scaling.within(spec.desired_count) if spec.scaling else spec.desired_count
        self.created_at = around.clock.timestamp()
        self.running = 0
        self.steady = False
        self.tasks: dict[Task, None] = {}  # not yet exited
        self.revisions = [spec]
        self.messages: deque[tuple[float, str]] = deque(maxlen=_MESSAGES_KEPT)  # newest first, with their dates
        self._around = around
        # Each task that is meant to run is in one of these.
        self._current = Roster()  # of the primary deployment
        self._old = Roster()  # of earlier deployments
        self._replaced = Roster()  # unhealthy, or in too full a zone: each stops once another has taken its place
        self._launcher = Launcher(name, around, self.reconcile, self._report_no_capacity)
        self._rebalances = Backoff(around.clock, around.assume, around.assume.retry_longest, self.reconcile)
        self._old_starts = Backoff(around.clock, around.assume, _LONGEST_START_THROTTLE_SECONDS, self.reconcile)
        self._starts = Backoff(around.clock, around.assume, _LONGEST_START_THROTTLE_SECONDS, self.reconcile)
        self._announced_steady = self._is_rebalancing = False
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
        self._launch(self._current, self.primary, self.desired, at_once=True)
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
        self._refile(task)
        self.running += 1
        self._count()
        if task.desired_status == "RUNNING":
            if task.deployment is self.primary:
                self._starts.reset()
            if not task.healthy and not task.spec.is_health_checked:
                self._around.lifecycle.then(task, task.spec.healthy_after, lambda: self._turn_healthy(task))
        self.reconcile()

    def task_checked(self, task: Task, is_healthy: bool) -> None:
        """The health checks of its essential containers agree. It may be told the same again."""
        status: Literal["HEALTHY", "UNHEALTHY"] = "HEALTHY" if is_healthy else "UNHEALTHY"
        if task.health != status:
            task.health = status
            self._around.outbox.record(HealthChanged(self._around.clock.now(), task.name, status))
        age = self._around.clock.timestamp() - task.dates["startedAt"]
        if task.desired_status == "STOPPED" or task in self._replaced.stages:
            return
        if is_healthy and not task.healthy:
            self._turn_healthy(task)
        elif not is_healthy and age >= self.settings.health_check_grace_period:
            task.healthy = False
            self._say(f"(task {task.id}) failed container health checks.")
            if self._current.discard(task):
                self._replaced.add(task)
                self._count_failure()
            self._refile(task)
            self.reconcile()

    def task_exited(self, task: Task, exit_code: int, out_of_memory: bool) -> None:
        was_running, was_wanted = task.running, task.desired_status == "RUNNING"
        failed = was_wanted and task.deployment is self.primary
        self._around.lifecycle.exited(task, exit_code, out_of_memory)
        self._drop(task)
        if was_running:
            self.running -= 1
            self._count()
        elif failed:  # only a task that never ran is throttled
            self._starts.fail()
            if self._starts.failures >= _IMPAIRED_AFTER_ATTEMPTS:
                self._act("SERVICE_TASK_START_IMPAIRED", "is unable to consistently start tasks successfully.")
        elif was_wanted:
            self._old_starts.fail()
        if failed and not task.healthy:
            self._count_failure()
        self.reconcile()

    def restart(self, task: Task) -> None:
        """Start its container again. ECS goes on counting the task as running."""
        self._around.lifecycle.restart(task, f"{self.name}-{next(self._launcher.numbers)}")
        self._around.outbox.flush()

    def reconcile(self) -> None:
        current = self._current
        while len(current) > self.desired and (task := self._next_to_leave(current)):
            self._retire(task)
        if self._replaced:
            self._stop_replaced()
        if self.primary.state != "COMPLETED":
            self._wind_down_old()
        if len(current) < self.desired and self.primary.state != "FAILED" and not self._starts.is_waiting:
            self._launch(current, self.primary, self.desired)
        self._review()
        self._around.outbox.flush()

    @property
    def _floor(self) -> int:
        return math.ceil(self.desired * self.settings.minimum_healthy_percent / 100)

    @property
    def _ceiling(self) -> int:
        return self.desired * self.settings.maximum_percent // 100

    def _next_to_leave(
        self, roster: Roster, up_to: int = HEALTHY, place: tuple[Provider, str] | None = None
    ) -> Task | None:
        assume = self._around.assume
        shares = split(self.primary.spec.capacity_providers, self.desired, assume)
        return roster.next_to_leave(shares, assume.scale_in_stops == "newest", up_to, place)

    def _launch(self, roster: Roster, deployment: Deployment, count: int, at_once: bool = False) -> None:
        # A task that is draining still takes up room, which is what keeps a singleton single.
        for task in self._launcher.fill(roster, deployment, count, self._ceiling - len(self.tasks), at_once):
            self.tasks[task] = None
            self._say(f"has started 1 tasks: (task {task.id}).")

    def _wind_down_old(self) -> None:
        """Old tasks stop as new ones turn healthy. Until then, one of an older revision that ends is replaced."""
        old, ready, before = self._old, self._current.at_stage[HEALTHY], self._completed
        may_dip = self._around.assume.deployment_stops_early or self._ceiling == self.desired
        needed = (self._floor if may_dip and self.primary.state != "FAILED" else self.desired) - ready
        keeps_old = self.is_deploying and before.revision != self.primary.revision
        while len(old) > max(needed if keeps_old else 0, 0):
            spare = old.at_stage[HEALTHY] - needed
            if not (task := self._next_to_leave(old, HEALTHY if spare > 0 else RUNNING if spare == 0 else STARTING)):
                break
            self._retire(task)
        if keeps_old and len(old) < needed and not self._old_starts.is_waiting:
            self._launch(old, before, needed)

    def _stop_replaced(self) -> None:
        """Each waits for its replacement to be healthy. With no room for that one, they stop one at a time."""
        while self._replaced:
            wanted = len(self._current) + len(self._old) + len(self._replaced)
            is_stuck = len(self._current) < self.desired and wanted == len(self.tasks) >= self._ceiling
            is_spare = self._current.at_stage[HEALTHY] + len(self._replaced) > self.desired
            if not (is_spare or is_stuck) or not (task := self._next_to_leave(self._replaced)):
                return
            self._retire(task)

    def _rebalance(self) -> None:
        """Tasks of each provider move from its fullest zones to its emptiest, until they differ by one at most."""
        for provider, counts in self._current.by_zone.items():
            by_zone = {zone: counts[zone] for zone in self._around.capacity.zones}
            open_zones = self._around.capacity.open_zones(provider)
            while by_zone[fullest := max(by_zone, key=by_zone.__getitem__)] - min(by_zone.values()) > 1:
                emptiest = min(open_zones, key=by_zone.__getitem__, default=fullest)
                if not (task := self._next_to_leave(self._current, place=(provider, fullest))):
                    break
                if not self._is_rebalancing:
                    self._is_rebalancing = True
                    self._act("SERVICE_REBALANCING_STARTED", "is not AZ balanced. AZ Rebalancing in progress.")
                if by_zone[fullest] - by_zone[emptiest] < 2:
                    self._launcher.fail(self._rebalances, self.primary)
                    break
                self._current.discard(task)
                self._replaced.add(task)
                by_zone[fullest], by_zone[emptiest] = by_zone[fullest] - 1, by_zone[emptiest] + 1
        if self._replaced:
            self._launch(self._current, self.primary, self.desired)
        elif self._is_rebalancing and not self._rebalances.is_waiting:
            self._is_rebalancing = False
            self._rebalances.reset()
            self._act("SERVICE_REBALANCING_COMPLETED", "is AZ balanced.")

    def _report_no_capacity(self, deployment: Deployment) -> None:
        if deployment is self.primary:
            self._act("SERVICE_TASK_PLACEMENT_FAILURE", _NO_CAPACITY)
            if self._around.assume.drought_trips_breaker:
                self._count_failure()
            self.reconcile()

    def _retire(self, task: Task) -> None:
        reason = f"Scaling activity initiated by (deployment {task.deployment.id})"
        is_ill = task.health == "UNHEALTHY"
        self._stop(task, "ServiceSchedulerInitiated", "Task failed container health checks" if is_ill else reason)
        self._say(f"has stopped 1 running tasks: (task {task.id}).")

    def _stop(self, task: Task, code: StopCode, reason: str, signal: bool = True) -> None:
        self._around.lifecycle.stop(task, code, reason, signal)
        self._drop(task)

    def _drop(self, task: Task) -> None:
        _ = self._current.discard(task) or self._old.discard(task) or self._replaced.discard(task)
        if task.exited:
            del self.tasks[task]

    def _refile(self, task: Task) -> None:
        """After it has started, or its health has changed."""
        for roster in (self._current, self._old, self._replaced):
            if roster.discard(task):
                roster.add(task)
                return

    def _turn_healthy(self, task: Task) -> None:
        task.healthy = True
        self._refile(task)
        if task.deployment.state == "IN_PROGRESS":
            task.deployment.failed_tasks = 0  # resetOnHealthyTask
        if self.primary.state != "COMPLETED" or self._replaced or self.settings.zone_rebalancing:
            self.reconcile()

    def _review(self) -> None:
        current = self._current
        wanted = len(current) + len(self._old) + len(self._replaced)
        self.steady = wanted == len(current) == self.desired and not current.at_stage[STARTING]
        is_quiet = self.steady and len(self.tasks) == wanted
        if self.primary.state == "IN_PROGRESS":
            if is_quiet and current.at_stage[HEALTHY] == wanted:
                self._completed = self.primary
                self._set_state("COMPLETED", f"ECS deployment {self.primary.id} completed.")
                self._say(f"(deployment {self.primary.id}) deployment completed.")
            elif not current and self._floor == self._ceiling == wanted > 0 and _NO_ROOM not in self.messages[0][1]:
                self._say(_NO_ROOM)
        is_quiet = is_quiet and self.primary.state == "COMPLETED"
        if is_quiet and not self._announced_steady:
            self._act("SERVICE_STEADY_STATE", "has reached a steady state.")
        self._announced_steady = is_quiet
        may_move = self.settings.zone_rebalancing and not self._rebalances.is_waiting
        if is_quiet and may_move and current.at_stage[HEALTHY] == wanted:
            self._rebalance()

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
        wanted = [*self._current, *self._old, *self._replaced]
        self._current = Roster(task for task in wanted if task.deployment is deployment)
        self._old = Roster(task for task in wanted if task.deployment is not deployment)
        self._replaced = Roster()
        self._launcher.placements.reset()  # this is how a forced deployment escapes the back-off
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
