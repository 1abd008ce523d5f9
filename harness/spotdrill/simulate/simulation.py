"""One scenario on one testbed, on a clock that moves only by jumps."""

import asyncio
import random
import time
from collections import Counter
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

from spotdrill import __version__
from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.driver import scenario_folder
from spotdrill.driver.automation import Attached
from spotdrill.driver.background import Background
from spotdrill.driver.scene import Scene
from spotdrill.driver.secrecy import Secrecy
from spotdrill.driver.withholding import withhold
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.placement import split
from spotdrill.history import ecs_events, events
from spotdrill.history.event import Event
from spotdrill.history.store import FORMAT_VERSION, Recorder
from spotdrill.load.plan import Plan
from spotdrill.simulate.arrivals import Arrivals
from spotdrill.simulate.queue_model import NO_LOAD, QueueModel
from spotdrill.simulate.tasks import InertTasks
from spotdrill.simulate.weather import Weather
from spotdrill.spec.fleet import alarm_horizon, consumers_of, queue_names
from spotdrill.spec.simulation import Load
from spotdrill.spec.testbed import Testbed

USUAL_SECONDS = 30 * 86_400
_USUAL_START = datetime(2025, 1, 6, tzinfo=UTC)  # a Monday. Were it today, one seed would give many results
_ACCOUNT = "123456789012"
_WAIT_FOR_TASKS = 2 * 3600
_JUDGED_STATUSES = {"PENDING", "RUNNING", "DEPROVISIONING"}
_PLAIN_EVENTS = {ecs_events.TaskChanged, ecs_events.ServiceCounted, ecs_events.ServiceActed, ecs_events.AlarmChanged}


def load_of(testbed: Testbed) -> Load | None:
    jobs = testbed.jobs
    recurring = Load(jobs=jobs.count, per=jobs.every, job_time=jobs.longest) if jobs.every else None
    return (testbed.simulate.load or recurring) if testbed.queues else None


class Simulation:
    def __init__(self, plan: Plan, seed: int, folder: Path, saves_history: bool) -> None:
        self.plan, self.testbed, self.folder, self.seed = plan, plan.testbed, folder, seed
        testbed, start = plan.testbed, plan.scenario.start or _USUAL_START
        self.start = start.replace(tzinfo=start.tzinfo or UTC)
        self.account = Account(_ACCOUNT, testbed.region)
        self.clock = Clock("virtual", self.start.timestamp())
        self.background = Background(self.clock)
        self.secrecy = Secrecy(plan)
        scenario_folder.prepare(folder)
        self.recorder = Recorder(folder / scenario_folder.SIMULATED_HISTORY if saves_history else None, self._scrub)
        self.recorder.subscribe(self._watch)
        self.events: list[Event] = []
        self.switches = Counter[str]()
        self.queues = {name: QueueModel(NO_LOAD, 0, self.clock) for name in queue_names(testbed)}
        self.load = load_of(testbed) or Load(job_time=testbed.jobs.longest)
        self.jobs_queue = QueueModel(self.load, testbed.jobs_queue.retention if testbed.jobs_queue else 0, self.clock)
        self.queues |= {testbed.jobs_queue.sqs_name: self.jobs_queue} if testbed.jobs_queue else {}
        self.tasks = InertTasks(testbed, self.clock, self.queues)
        self.cluster = Cluster(testbed, self.account, self.clock, self.recorder, self.tasks, random.Random(seed))
        self.tasks.cluster = self.cluster
        services = self.cluster.services
        self.monitoring = Monitoring(
            testbed, self.clock, self.recorder, services, self.queues, lambda name: self.queues[name].busy_share
        )
        self._consumers = [services[name] for name in consumers_of(testbed, testbed.main_service)]
        self.automation = Attached(self.clock, None)
        self.weather = Weather(plan, seed, self.clock, self.recorder, self.tasks)
        self._strategies = {name: service.capacity_providers for name, service in testbed.services.items()}
        self._last_fault_at = 0.0

    async def run(self, seconds: float | None) -> None:
        """With no `seconds`, until the steps are over and the services have recovered."""
        began, plan = time.monotonic(), self.plan
        saved = withhold(plan)
        about = (FORMAT_VERSION, __version__, plan.name, saved.testbed, saved.scenario, self.seed, self.clock.epoch)
        notes = tuple(map(self.secrecy.hide_secrets, plan.notes))
        self.recorder.record(events.Began(0, *about, "inert", "none", False, notes))
        async with AsyncExitStack() as cleanup:
            cleanup.callback(self.recorder.close)
            self.monitoring.start()
            if not self.testbed.automation.is_empty:
                from spotdrill.simulate.services import attach_automation  # the gateway is slow to import

                parts = (self.recorder, self.cluster, self.monitoring, self.background, self.secrecy, self.folder)
                scene = Scene(self.testbed, self.account, self.clock, *parts)
                self.automation = await attach_automation(scene, self.queues, self.seed, cleanup)
            cleanup.push_async_callback(self.background.close)
            self.cluster.start()
            Arrivals(self.load, self.jobs_queue, self.clock, self.seed).start()
            self.weather.start(self.automation.spoil, self.jobs_queue.add_jobs)
            await (self._run_until_settled() if seconds is None else self._run_for(seconds))
            self.tasks.close()
            self.recorder.record(events.Ended(self.clock.now(), "settled", time.monotonic() - began))
        if failure := self.recorder.failure:
            raise failure

    async def _run_until_settled(self) -> None:
        horizon = alarm_horizon(self.testbed)
        while not self._is_settled(horizon) or self.automation.is_finishing():
            await self._run_for(60)

    def _is_settled(self, horizon: float) -> bool:
        if self.weather.steps_done < len(self.plan.scenario.steps):
            return False
        waited = self.clock.now() - self._last_fault_at
        is_calm = self.cluster.steady and not any(queue.visible for queue in self.queues.values())
        return waited > horizon and (is_calm or waited > _WAIT_FOR_TASKS)

    async def _run_for(self, seconds: float) -> None:
        clock, is_over = self.clock, asyncio.Event()
        if not self.testbed.automation.functions:  # nothing can hold the clock
            while seconds > 0 and not self.background.failure:
                clock.advance(min(seconds, 86_400))
                seconds -= 86_400
        else:
            clock.call_later(seconds, is_over.set)
            while not (is_over.is_set() or self.background.failure):
                # Not even a timer that is due fires while a handler runs, or their order would be left to chance.
                await clock.run(lambda: is_over.is_set() or clock.is_held)
                await self.automation.handlers_at_rest()
        if self.background.failure:
            raise self.background.failure

    def _scrub(self, event: Event) -> Event:
        """Nearly all events are ECS's counts of tasks, which quote nothing."""
        return event if type(event) in _PLAIN_EVENTS else self.secrecy.scrub(event)

    def _watch(self, event: Event) -> None:
        if isinstance(event, ecs_events.TaskChanged):
            if event.last_status in _JUDGED_STATUSES:
                self.events.append(event)
            return
        if isinstance(event, ecs_events.ServiceCounted):
            self.jobs_queue.set_asleep(not (event.desired or any(service.desired for service in self._consumers)))
        elif isinstance(event, ecs_events.DeploymentChanged) and event.state == "IN_PROGRESS":
            self._count_switch(event.service)
        elif isinstance(event, ecs_events.DroughtBegan):
            self._last_fault_at = max(self._last_fault_at, event.t + (event.seconds or 0))
        elif isinstance(event, events.FaultFired):
            self._last_fault_at = max(self._last_fault_at, event.t)
        self.events.append(self._scrub(event))

    def _count_switch(self, name: str) -> None:
        """A switch is a new strategy that puts more of the service on On-Demand."""
        service = self.cluster.services[name]
        strategies = self._strategies[name], service.primary.spec.capacity_providers
        before, after = (split(each, max(service.desired, 1), self.testbed.assume)["FARGATE"] for each in strategies)
        self.switches[name] += after > before
        self._strategies[name] = strategies[1]
