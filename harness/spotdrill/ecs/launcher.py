"""Finds a place for each of a service's new tasks, and waits when Spot has none."""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spotdrill.clock import Clock
from spotdrill.ecs.backoff import Backoff
from spotdrill.ecs.capacity import Capacity
from spotdrill.ecs.lifecycle import Lifecycle
from spotdrill.ecs.names import Names
from spotdrill.ecs.outbox import Outbox
from spotdrill.ecs.placement import split
from spotdrill.ecs.roster import Roster
from spotdrill.ecs.task import Deployment, Task
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.service import Provider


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


class Launcher:
    def __init__(
        self, service: str, around: Surroundings, retry: Callable[[], None], report: Callable[[Deployment], None]
    ) -> None:
        """`report` is told of each placement that found no capacity, a little after the attempt."""
        self.numbers = itertools.count(1)
        self.placements = Backoff(around.clock, around.assume, around.assume.retry_longest, retry)
        self._service, self._around, self._report = service, around, report

    def fill(self, roster: Roster, deployment: Deployment, count: int, room: int, at_once: bool) -> list[Task]:
        """Bring the roster toward `count` tasks, by the deployment's strategy, with at most `room` new ones."""
        assume, placed = self._around.assume, list[Task]()
        shares = split(deployment.spec.capacity_providers, count, assume)
        room = min(room, count - len(roster))
        for provider in shares if assume.launch_first == "FARGATE" else reversed(shares):
            by_zone = roster.by_zone[provider]
            missing = min(room - len(placed), shares[provider] - by_zone.total())
            zones = self._find_zones(provider, deployment) if missing > 0 else []
            for _ in range(missing if zones else 0):
                placed.append(self._place(deployment, provider, min(zones, key=by_zone.__getitem__), at_once))
                roster.add(placed[-1])
        return placed

    def fail(self, backoff: Backoff, deployment: Deployment) -> None:
        backoff.fail()
        self._around.clock.call_later(self._around.assume.placement_failure_after, lambda: self._report(deployment))

    def _find_zones(self, provider: Provider, deployment: Deployment) -> Sequence[str]:
        """Spot that cannot be had is tried again later. On-Demand never stands in for it."""
        if provider == "FARGATE":
            return self._around.capacity.zones
        if self.placements.is_waiting:
            return []
        if zones := self._around.capacity.open_zones(provider):
            self.placements.reset()
        else:
            self.fail(self.placements, deployment)
        return zones

    def _place(self, deployment: Deployment, provider: Provider, zone: str, at_once: bool) -> Task:
        around, spec, number = self._around, deployment.spec, next(self.numbers)
        task_id = f"{around.rng.getrandbits(128):032x}"
        arn = around.names.task_arn(task_id)
        task = Task(f"{self._service}-{number}", number, self._service, deployment, provider, zone, task_id, arn)
        if at_once:
            task.healthy = True
            around.lifecycle.provision(task, None)
        else:
            jitter = around.rng.uniform(0, spec.launch_jitter)
            around.lifecycle.provision(task, around.capacity.take_launch_slot() + spec.launch_time + jitter)
        return task
