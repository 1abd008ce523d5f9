"""Runs the tasks that the fake ECS places, each from its launch to its end."""

import asyncio
import random
from dataclasses import dataclass
from typing import Any

from spotdrill.driver.background import Background, first_of
from spotdrill.driver.health import HealthChecks
from spotdrill.driver.lockstep import Lockstep
from spotdrill.driver.output import Logs, TaskLog
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.driver.turns import TIMED, Turns
from spotdrill.driver.venue import Venue
from spotdrill.ecs import metadata
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.task import Task
from spotdrill.errors import TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.runtime.contract import Launch
from spotdrill.spec.values import format_duration

_QUIET_START = 0.1  # a worker that is still asleep after this is waiting for something, and needs no core
_LAST_CALLS_SECONDS = 1.0  # a request sent just before the exit is still served


@dataclass
class Launcher:
    """It makes the cluster, whose `Runner` it is."""

    venue: Venue
    tasks: Tasks
    logs: Logs
    journal: Journal
    background: Background
    lockstep: Lockstep | None
    turns: Turns
    rng: random.Random
    runtime: str

    def __post_init__(self) -> None:
        self._testbed, self._gateway, self._clock = self.venue.testbed, self.venue.gateway, self.journal.clock
        self.cluster = Cluster(self._testbed, self.venue.account, self._clock, self.journal, self, self.rng)
        self._health = HealthChecks(
            self.journal, self.background, self.cluster.task_checked, self.venue.hide, self.runtime == "docker"
        )
        for prefix in ("/v4/", "/v3/", "/api/"):
            self._gateway.route(prefix, self._answer_metadata)

    def launch(self, task: Task) -> None:
        is_consumer, log = self._testbed.consumes(task.spec), TaskLog(task.name, self.logs)
        live = LiveTask(task, is_consumer, log, self.journal, self.background, self.lockstep)
        self.tasks.add(live)
        self.background.spawn(self._run(live))

    def stop(self, task: Task) -> None:
        if live := self.tasks.live.get(task.name):
            self.background.spawn(live.stop(self._testbed.assume.metadata_lead), holds_clock=True)

    async def _run(self, task: LiveTask) -> None:
        is_timed = not self.journal.ledger.faults or self._testbed.expect.is_timed
        backlog = sum(len(queue.messages) for queue in self._gateway.queues.values())
        async with self.turns.take(TIMED if is_timed else backlog):
            await self._start(task)
            await first_of(task.can_hear.wait(), task.settle(after=_QUIET_START), asyncio.shield(task.running.exited))
        if not task.is_consumer:
            task.can_hear.set()
        task.has_begun = True
        self._clock.nudge()  # time may be skipped again, and a task that makes no call would not say so
        watch = self._clock.call_later(task.ecs.spec.start_timeout, lambda: self._start_timed_out(task))
        try:
            exit = await asyncio.shield(task.running.exited)
            await self._clock.caught_up()
        finally:
            watch.cancel()
        task.note_exit(exit)
        if task.killed_by != "teardown":
            self.cluster.task_exited(task.ecs, exit.code, exit.out_of_memory)
            gave_up = task.entry.ended and task.entry.ended.by == "itself" and not task.is_stopping
            if gave_up and task.is_consumer and not self.tasks.has_polled(task.ecs.service):
                raise TestbedError(f"{task.name} exited with status {exit.code} before it asked for a message.")
        await asyncio.sleep(_LAST_CALLS_SECONDS)
        self._gateway.shut(task.caller)

    async def _start(self, task: LiveTask) -> None:
        def on_output(chunk: bytes) -> None:
            self._clock.when_caught_up(lambda: task.log.feed(chunk))

        spec = task.ecs.spec
        environment = await self.venue.open_endpoint(task.caller, spec)
        address, uris = environment.gateway, metadata.environment(task.ecs, task.caller.url)
        launch = (task.name, spec, address, environment.expand, lambda own: environment.around(own) | uris, on_output)
        task.running = await self.venue.host.launch(Launch(*launch, environment.aliases))
        self.journal.note(events.TaskStarted, task.name, task.ecs.service, spec.stop_timeout, spec.init)
        self.cluster.task_running(task.ecs)
        self._health.watch(task, environment.expand)
        task.launched.set()

    def _start_timed_out(self, task: LiveTask) -> None:
        if task.is_starting and not self.tasks.has_polled(task.ecs.service):
            did = "never asked for a message" if task.entry.called else "made no call to the testbed"
            self.background.fail(
                TestbedError(
                    f"{task.name} {did} within start_timeout ({format_duration(task.ecs.spec.start_timeout)}). "
                    "It should read QUEUE_URL and AWS_ENDPOINT_URL; an SDK that cannot needs ${endpoint} in `env`."
                )
            )
        task.is_late = True
        task.can_hear.set()

    def _answer_metadata(self, caller: Caller, method: str, path: str, body: bytes) -> tuple[int, Any]:
        if not (task := self.tasks.live.get(caller.name)):
            return 404, {"error": "No task is running behind this endpoint."}
        status, value = metadata.answer(self.cluster, task.ecs, method, path, body)
        if isinstance(value, dict) and "DesiredStatus" in value:
            task.note_metadata_read()
        return status, value
