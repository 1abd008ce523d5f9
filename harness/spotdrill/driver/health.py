"""Runs a task's health checks, and tells ECS what they add up to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from spotdrill.driver.background import Background
from spotdrill.driver.task import LiveTask
from spotdrill.ecs.health import TaskHealth
from spotdrill.ecs.task import Task
from spotdrill.errors import TestbedError
from spotdrill.history.ecs_events import CheckDisregarded
from spotdrill.history.journal import Journal
from spotdrill.runtime.contract import Finished
from spotdrill.spec.values import format_duration

_SHOWN = 300


@dataclass
class HealthChecks:
    journal: Journal
    background: Background
    report: Callable[[Task, bool], None]
    hide: Callable[[str], str]
    is_in_docker: bool
    _have_passed: set[tuple[str, str]] = field(default_factory=set)  # services and their containers
    _disregarded: set[str] = field(default_factory=set)  # services

    def watch(self, task: LiveTask, expand: Callable[[str], str]) -> None:
        """Each container is first checked one interval after its start, as Docker does it."""
        health, started_at = TaskHealth(task.ecs.spec), self.journal.clock.now()
        containers = task.ecs.spec.checked_containers

        def check_later(name: str) -> None:
            self.background.later(containers[name].health_timing.interval, lambda: check(name))

        async def check(name: str) -> None:
            if task.ended.is_set() or task.is_stopping:
                return
            if task.ecs.service in self._disregarded:
                self.report(task.ecs, True)
                return
            command, timing = list(map(expand, containers[name].health_check or ())), containers[name].health_timing
            result = None if task.is_frozen else await task.running.execute(name, command, timing.timeout)
            await self.journal.clock.caught_up()
            if task.has_just_exited or task.ended.is_set() or task.is_stopping:
                return
            container = health.containers[name]
            container.record(result is not None and result.code == 0, self.journal.clock.now() - started_at)
            if container.has_passed:
                self._have_passed.add((task.ecs.service, name))
            is_proven = task.is_frozen or (task.ecs.service, name) in self._have_passed
            if container.status == "UNHEALTHY" and not is_proven:
                self._never_passed(task.ecs, result, timing.timeout)
            elif health.status != "UNKNOWN":
                self.report(task.ecs, health.status == "HEALTHY")
            check_later(name)

        for name in containers:
            check_later(name)

    def _never_passed(self, task: Task, result: Finished | None, timeout: float) -> None:
        """ECS would replace tasks for ever, but the likelier cause is a check that cannot work on this machine."""
        how = f"It last took over {format_duration(timeout)}."
        if result:
            output = self.hide(result.stderr + result.stdout).strip()[-_SHOWN:]
            how = f"It last exited with status {result.code}: {output!r}."
        if self.is_in_docker:
            remedy = "Mend it, or set `health_check: null` if it cannot work here."
            raise TestbedError(f"The health check of {task.name} never passed. {how} {remedy}")
        if task.service not in self._disregarded:
            self._disregarded.add(task.service)
            self.journal.note(CheckDisregarded, task.service, how)
