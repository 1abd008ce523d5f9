"""Wires the parts of one scenario together and plays it. No part is handed the drill."""

import asyncio
import math
import random
import secrets
import time
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from spotdrill.automation.monitoring import Monitoring
from spotdrill.aws import Account
from spotdrill.clock import Timer
from spotdrill.driver.automation import attach_to
from spotdrill.driver.background import Background
from spotdrill.driver.call_errors import CallErrors
from spotdrill.driver.dependencies import save_output, set_up_dependencies
from spotdrill.driver.ending import CannotWork, Ending, Reason, Wait
from spotdrill.driver.faults import Faults
from spotdrill.driver.holds import Holds
from spotdrill.driver.hooks import DrillHooks
from spotdrill.driver.job_ids import JobIds
from spotdrill.driver.job_maker import JobMaker
from spotdrill.driver.launcher import Launcher
from spotdrill.driver.options import Options
from spotdrill.driver.output import Logs
from spotdrill.driver.pace import Pace
from spotdrill.driver.resources import create_resources
from spotdrill.driver.runaways import bound
from spotdrill.driver.scene import Scene
from spotdrill.driver.script import Script
from spotdrill.driver.secrecy import Secrecy
from spotdrill.driver.stage import Stage
from spotdrill.driver.tasks import Tasks
from spotdrill.driver.turns import NEW_SCENARIO
from spotdrill.driver.venue import Venue
from spotdrill.driver.workload import Workload
from spotdrill.ecs.api import EcsApi
from spotdrill.errors import TestbedError
from spotdrill.evidence.witness import Witness
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.gateway import Gateway
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.history.log_times import LogTimes
from spotdrill.load.plan import Plan
from spotdrill.spec.faults import Send


@dataclass
class Drill:
    plan: Plan
    stage: Stage
    options: Options
    folder: Path
    journal: Journal
    background: Background
    secrecy: Secrecy

    def __post_init__(self) -> None:
        self.is_up = asyncio.Event()  # from then on it has all its parts
        self.reason: Reason | None = None  # once it has run its course
        self.account = Account(str(10**11 + secrets.randbelow(9 * 10**11)), self.plan.testbed.region)
        self.tasks = Tasks(self.journal)
        self._clock, self._rng = self.journal.clock, random.Random(f"{self.options.seed}/{self.plan.name}")
        self._wake_up: Timer | None = None

    async def play(self, script: type[Script], cleanup: AsyncExitStack) -> None:
        await self._set_up(cleanup)
        await self._witness.refuse_done_already(await self._workload.prepare(script.planned_sends(self.plan)))
        # The clock starts only once a core is free, so that the wait for other scenarios is no part of this one.
        async with self.stage.turns.take(NEW_SCENARIO):
            await self._start(script, cleanup)
            await asyncio.sleep(0)  # its first tasks get in line, and so inherit this turn
        await self._clock.run(self._is_over, lambda gap: self._pace.may_jump(gap, self.script))
        if self.reason:
            for error in self._errors.unspent:
                self.journal.note(events.FaultMissed, error.step, error.name, "no call came that it could spoil")
            await self._witness.close()

    async def _set_up(self, cleanup: AsyncExitStack) -> None:
        """All that can be done before the clock starts."""
        testbed, tasks, journal, background = self.plan.testbed, self.tasks, self.journal, self.background
        backend, turns, hide = self.stage.backend, self.stage.turns, self.secrecy.hide
        self._times = cleanup.enter_context(closing(LogTimes(self.folder / "logs", journal)))
        self._holds = Holds(testbed, tasks, journal, self.options.traces)
        self._errors = CallErrors(tasks, journal, bool(testbed.queues))
        self._ids = JobIds(testbed, journal)
        self._witness = Witness(testbed, self._ids.finder, journal, hide)
        hooks = DrillHooks(self.plan, tasks, self._holds, self._errors, self._ids, self._witness, journal)
        self.gateway = Gateway(testbed, self.account, self._clock, journal, hooks, backend.url, background.fail)
        cleanup.push_async_callback(self.gateway.close)
        background.spawn(self.gateway.inlet.run())
        host = await cleanup.enter_async_context(self.stage.runtime.host(self.plan, self._clock))
        self.gateway.tasks_follow_clock = host.tracing is not None
        if host.tracing:
            bound(testbed, host.tracing, background.fail)
        if backend.name != "embedded":
            await self.gateway.inlet.open_to_jobs()
        self._pace = Pace(testbed.jobs.longest, self._clock, tasks, self._holds, self.gateway, host, background)
        self._scratch = host.scratch
        venue = Venue(testbed, self.account, self.gateway, host, hide)
        logs = Logs(self.folder / "logs", hide, self._witness.saw_output, background.fail, self._times)
        self.cluster = Launcher(
            venue, tasks, logs, journal, background, self._pace.lockstep, turns, self._rng, self.stage.runtime.name
        ).cluster
        self.gateway.serve("ecs", EcsApi(self.cluster))
        save_output(host.servers, logs, cleanup)
        await venue.share_authority()
        venue.outside = await venue.open_endpoint(Caller("outside"))
        await create_resources(testbed, self.gateway.upstream, venue.outside.expand)
        await set_up_dependencies(self.plan, venue)
        self._workload = Workload(venue, JobMaker(venue, self._ids, turns), journal)
        for check in self._witness.checks(venue.run):
            background.spawn(check.poll(tasks.settle))

    async def _start(self, script: type[Script], cleanup: AsyncExitStack) -> None:
        plan, tasks, journal, background, cluster = self.plan, self.tasks, self.journal, self.background, self.cluster
        testbed, clock, queues, witness = plan.testbed, self._clock, self.gateway.queues, self._witness
        clock.restart(plan.scenario.start_epoch)
        self._times.has_begun = True
        if plan.scenario.start and self._pace.lockstep:
            self._pace.lockstep.set_date(clock.timestamp() - time.time())
        self.monitoring = monitoring = Monitoring(testbed, clock, journal, cluster.services, queues)
        monitoring.start()
        if testbed.automation.functions or testbed.automation.state_machines:
            monitoring.metrics.sample()  # they may read any of AWS's metrics, back to the start
        files = self.folder, self._scratch, self._times
        scene = Scene(testbed, self.account, clock, journal, cluster, monitoring, background, self.secrecy, *files)
        self._automation = await attach_to(scene, self.gateway, Caller("handlers"), self.options.seed, cleanup)
        faults = Faults(testbed, tasks, self._errors, cluster, queues, journal, self._rng, self._automation.spoil)
        self.script = script(plan, tasks, self._holds, faults, self._workload, witness, cluster, journal, background)
        self._ending = Ending(plan, self.script, tasks, self._errors, cluster, queues, journal)
        cluster.start()
        background.spawn(self.script.play())
        self.is_up.set()

    def _is_over(self) -> bool:
        """Asked before every jump. It does what the ending decides."""
        if self.background.failure or self.journal.failure:
            return True
        self.script.watch_moments()
        decision = self._ending.decide()
        if isinstance(decision, Wait):
            self._wake_by(decision.until)
        elif isinstance(decision, CannotWork):
            raise TestbedError(decision.why)
        elif decision == "send-a-job":
            self.background.spawn(self._workload.send(Send(count=1)), holds_clock=True)
        else:
            if self.script.awaited:
                self.script.give_up()
            if not self._automation.is_finishing():  # or a sleeping handler's failure would go unseen
                self.reason, self._ids.takes_new_jobs = decision, False
        return self.reason is not None

    def _wake_by(self, deadline: float) -> None:
        if deadline < (self._wake_up.at if self._wake_up and self._wake_up.callback else math.inf):
            self._wake_up = self._clock.call_at(deadline, lambda: None)
