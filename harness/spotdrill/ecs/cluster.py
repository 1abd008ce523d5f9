"""The fake ECS: a cluster of services, driven by the harness's clock."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from spotdrill.aws import Account, Json
from spotdrill.clock import Clock
from spotdrill.ecs.capacity import Capacity
from spotdrill.ecs.launcher import Surroundings
from spotdrill.ecs.lifecycle import Lifecycle, Runner
from spotdrill.ecs.names import Names
from spotdrill.ecs.outbox import Outbox
from spotdrill.ecs.protection import Protection
from spotdrill.ecs.scheduler import Scheduler
from spotdrill.ecs.task import Task
from spotdrill.errors import SpecError
from spotdrill.history.store import Recorder
from spotdrill.spec.faults import Deploy
from spotdrill.spec.testbed import Testbed


class Cluster:
    def __init__(
        self, testbed: Testbed, account: Account, clock: Clock, recorder: Recorder, runner: Runner, rng: random.Random
    ) -> None:
        self.clock = clock
        self._settings = testbed.cluster
        self._assume = testbed.assume
        self.has_insights = testbed.cluster.container_insights
        self.names = Names(account, self._settings.name)
        self._outbox = Outbox(self.names, clock, recorder, rng)
        self.capacity = Capacity(self._settings.zone_names(account.region), clock, recorder)
        lifecycle = Lifecycle(clock, self._outbox, runner, testbed.assume)
        around = Surroundings(self.names, clock, self._outbox, lifecycle, self.capacity, testbed.assume, rng)
        self.services = {name: Scheduler(name, spec, around) for name, spec in testbed.services.items()}
        self.known_tasks = lifecycle.known
        self.protection = Protection(self.services, clock, recorder)

    def start(self) -> None:
        """Launch the first tasks, with no launch time."""
        for service in self.services.values():
            service.start()

    def subscribe(self, listener: Callable[[Json], object]) -> None:
        """`listener` gets each event as EventBridge would deliver it."""
        self._outbox.listeners.append(listener)

    @property
    def tasks(self) -> list[Task]:
        """Those that have not yet exited."""
        return [task for service in self.services.values() for task in service.tasks]

    @property
    def steady(self) -> bool:
        """Every service has its desired count running, and no rollout has tasks left to start or stop."""
        return all(service.steady for service in self.services.values())

    def task_running(self, task: Task) -> None:
        if not task.running and not task.exited:
            self.services[task.service].task_running(task)

    def task_checked(self, task: Task, is_healthy: bool) -> None:
        if task.running:
            self.services[task.service].task_checked(task, is_healthy)

    def task_exited(self, task: Task, exit_code: int, out_of_memory: bool = False) -> None:
        """Under a restart policy the runner may be asked to launch the same task again, with a new name."""
        policy, service = task.spec.restart_policy, self.services[task.service]
        if policy and task.running and task.desired_status == "RUNNING":
            ran_for = self.clock.timestamp() - (task.restarted_at or task.dates["startedAt"])
            if policy.restarts(exit_code, ran_for):
                service.restart(task)
                return
        if not task.exited:
            service.task_exited(task, exit_code, out_of_memory)

    def can_reclaim(self, task: Task) -> bool:
        return task.protected_until is None or not self._assume.protection_stops_reclaim

    def reclaim(self, task: Task) -> None:
        """Give the task its notice. The caller times the signal."""
        service = self.services[task.service]
        if task.provider == "FARGATE_SPOT":
            service.stop(task, self._assume.spot_stop_code, "Your Spot Task was interrupted.", signal=False)
        else:
            reason = "ECS is performing maintenance on the underlying infrastructure hosting the task"
            service.stop(task, "TerminationNotice", reason, signal=False)

    def begin_drought(self, zones: Sequence[str] | None, seconds: float | None) -> None:
        named = self.capacity.zones if zones is None else [self.zone_named(zone) for zone in zones]
        self.capacity.begin_drought(named, seconds)

    @property
    def drought_ends_at(self) -> float | None:
        """None when there is no drought, and infinity when it never ends."""
        return self.capacity.drought_ends_at

    def zone_named(self, text: str) -> str:
        zone = self._settings.find_zone(self.names.account.region, text)
        if zone is None:
            raise SpecError(f"{text!r} is not a zone of this cluster. Use one of: {', '.join(self.capacity.zones)}.")
        return zone

    def deploy(self, service: str, fault: Deploy) -> None:
        scheduler = self.services[service]
        spec, revision = scheduler.primary.spec, scheduler.primary.revision
        changes: dict[str, Any] = {}
        if fault.command:
            changes["command"] = fault.command
        if fault.image:
            changes |= {"image": fault.image, "build": None}
        if fault.env:
            changes["env"] = spec.env | fault.env
        if changes:
            scheduler.revisions.append(spec.model_copy(update=changes))
            revision = len(scheduler.revisions)
        scheduler.deploy(revision, fault.capacity_providers or spec.capacity_providers, scheduler.desired)

    def scale(self, service: str, count: int) -> None:
        self.services[service].scale(count)
