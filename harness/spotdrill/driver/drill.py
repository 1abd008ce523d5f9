"""One scenario, run: the parts wired together, from the first event of its history to the last."""

import asyncio
import random
import secrets
import time
import traceback
from collections.abc import Sequence
from contextlib import AsyncExitStack
from datetime import UTC
from pathlib import Path
from typing import Literal

from spotdrill import __version__
from spotdrill.aws import Account
from spotdrill.clock import Clock
from spotdrill.driver import automation, fleet, scenario_folder
from spotdrill.driver.background import Background, first_of
from spotdrill.driver.done_check import DoneCheck
from spotdrill.driver.ending import Ending, Reason
from spotdrill.driver.environment import Environment
from spotdrill.driver.faults import Faults
from spotdrill.driver.options import Options
from spotdrill.driver.output import Logs
from spotdrill.driver.pace import Pace
from spotdrill.driver.points import Points
from spotdrill.driver.resources import create_resources
from spotdrill.driver.script import Script
from spotdrill.driver.secrecy import Secrecy
from spotdrill.driver.stage import Stage
from spotdrill.driver.tasks import Tasks
from spotdrill.driver.turns import NEW_SCENARIO
from spotdrill.driver.withholding import withhold
from spotdrill.driver.workload import Workload
from spotdrill.ecs.cluster import Cluster
from spotdrill.errors import SpecError, TestbedError
from spotdrill.gateway.caller import Caller
from spotdrill.gateway.gateway import Gateway
from spotdrill.history import events
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import FORMAT_VERSION, Recorder
from spotdrill.load.plan import Plan
from spotdrill.runtime.contract import Finished, Host

Stop = Literal["skipped", "cancelled", "broke"]

_TEARDOWN_SECONDS = 30


class Drill:
    """A standing drill sends no jobs of its own, and goes on until `finish` or `abort`.

    Its clock jumps only while `may_jump` is set, which is how its owner advances it.
    """

    host: Host
    pace: Pace
    outside: Environment  # for callers that are not tasks

    def __init__(self, plan: Plan, stage: Stage, options: Options, folder: Path, standing: bool = False) -> None:
        self.plan, self.testbed, self.stage, self.options, self.folder = plan, plan.testbed, stage, options, folder
        self.is_standing = standing
        self.may_jump = not standing
        self.is_up = asyncio.Event()
        self.account = Account(str(10**11 + secrets.randbelow(9 * 10**11)), self.testbed.region)
        self.rng = random.Random(f"{options.seed}/{plan.name}")
        self.clock = Clock("real" if options.real_time else "skipping")
        self.clock.on_jump = lambda seconds: self.record(events.Jumped(self.clock.now(), seconds))
        self.background = Background(self.clock)
        self.secrecy = Secrecy(plan)
        scenario_folder.prepare(folder)
        self.recorder = Recorder(folder / "history.jsonl", self.secrecy.scrub)
        self.record = self.recorder.record
        done = self.testbed.done
        self.ledger = Ledger(has_evidence=done is not None)
        self.recorder.subscribe(self.ledger.apply)
        pattern, fail = done.log if done else None, self.background.fail
        self.logs = Logs(folder / "logs", pattern, self.clock, self.record, self.ledger, self.secrecy, fail)
        self.done_check = DoneCheck(self, done.check) if done and done.check else None
        self.tasks = Tasks(self)
        self.points = Points(self)
        self.faults = Faults(self)
        self.workload = Workload(self)
        self.script = Script(self)
        self.ending = Ending(self)
        self.cluster = Cluster(self.testbed, self.account, self.clock, self.recorder, self.tasks, self.rng)
        self._stop: tuple[Stop, str] | None = None
        self._stopped = asyncio.Event()
        self._reason: Reason | None = None

    @property
    def is_wrapping_up(self) -> bool:
        """It has run its course, and its tasks live on only until they are cleared away."""
        return self._reason is not None

    def finish(self) -> None:
        """Let a standing drill settle and end as any scenario does."""
        self.is_standing, self.may_jump = False, True
        self.clock.nudge()

    def abort(self, reason: Stop, detail: str) -> None:
        self._stop = self._stop or (reason, detail)
        self._stopped.set()

    async def run(self) -> None:
        """Whatever goes wrong ends up in the history, and every task is gone when this returns."""
        began = time.monotonic()
        self._begin()
        if because := self.plan.skipped_because:
            self.abort("skipped", because)
        output: tuple[str, ...] = ()
        try:
            async with AsyncExitStack() as cleanup:
                try:
                    if not self._stop:
                        await first_of(self.background.spawn(self._play(cleanup)), self._stopped.wait())
                finally:
                    output = self.tasks.last_output()
                    await self._tear_down()
        except Exception as error:
            self.background.fail(error)
        try:
            await self.stage.backend.check()
        except TestbedError as death:  # the likeliest cause of whatever else went wrong
            self.background.failure = death
        if failure := self.background.failure or self.recorder.failure:
            self.abort("broke", _explain(failure))
        reason, detail = self._stop or (self._reason or "broke", "")
        self.record(events.Ended(self.clock.now(), reason, time.monotonic() - began, detail, output))
        self.recorder.close()

    async def open_endpoint(self, caller: Caller) -> Environment:
        """For a caller that runs where the tasks do, but is not one."""
        await self.gateway.open(caller)
        address = await self.host.expose(caller.port)
        caller.url = address.url
        return Environment(self.testbed, self.account, address)

    async def run_command(self, command: Sequence[str], environment: Environment, limit: float) -> Finished:
        service = self.testbed.services[self.testbed.main_service]
        return await self.host.run(command, environment.around({**service.env, **service.secrets}), limit)

    def _begin(self) -> None:
        saved = withhold(self.plan)
        self.record(
            events.Began(
                0,
                FORMAT_VERSION,
                __version__,
                self.plan.name,
                saved.testbed,
                saved.scenario,
                self.options.seed,
                self._start_time() or self.clock.epoch,
                self.stage.runtime.name,
                self.stage.backend.name,
                self.options.real_time,
                (*self.stage.runtime.limits, *map(self.secrecy.hide_secrets, self.plan.notes)),
                saved.paths,
                saved.scenario_file,
            )
        )
        if not self.recorder.failure:
            scenario_folder.save_settings(self.folder, saved._asdict())

    def _start_time(self) -> float | None:
        start = self.plan.scenario.start
        return start.replace(tzinfo=start.tzinfo or UTC).timestamp() if start else None

    async def _play(self, cleanup: AsyncExitStack) -> None:
        await self._set_up(cleanup)
        # The clock starts only once a core is free, so that the wait for other scenarios is no part of this one.
        async with self.stage.turns.take(NEW_SCENARIO):
            self.clock.restart(self._start_time())
            if self.plan.scenario.start and self.pace.lockstep:
                self.pace.lockstep.set_date(self.clock.timestamp() - time.time())
            self.monitoring = fleet.attach(self)
            self.automation = await automation.attach(self, cleanup)
            self.cluster.start()
            self.background.spawn(self.script.play())
            self.is_up.set()
            await asyncio.sleep(0)  # its first tasks get in line, and so inherit this turn
        await self.clock.run(self._is_over, self.pace.may_jump)
        if self._reason:
            self.faults.record_unspent()
            if self.done_check:
                await self.done_check.refresh(must_work=True)

    async def _set_up(self, cleanup: AsyncExitStack) -> None:
        backend, fail = self.stage.backend, self.background.fail
        self.gateway = Gateway(self.testbed, self.account, self.clock, self.recorder, self.points, backend.url, fail)
        cleanup.push_async_callback(self.gateway.close)
        for prefix in ("/v4/", "/v3/", "/api/"):
            self.gateway.route(prefix, self.tasks.answer_metadata)
        self.background.spawn(self.gateway.inlet.run())
        self.host = await cleanup.enter_async_context(self.stage.runtime.host(self.plan, self.clock))
        self.pace = Pace(self)
        self.gateway.tasks_follow_clock = self.host.tracing is not None
        if backend.name != "embedded":
            await self.gateway.inlet.open_to_jobs()
        self.outside = await self.open_endpoint(Caller("outside"))
        await create_resources(self.testbed, self.gateway.upstream, self.outside.expand)
        await self.workload.prepare(self.script.sends)
        if self.done_check:
            self.background.spawn(self.done_check.poll())

    def _is_over(self) -> bool:
        if self.background.failure or self.recorder.failure:
            return True
        self.script.watch_moments()
        self._reason = None if self.is_standing else self.ending.review()
        if self._reason and self.automation.is_finishing():  # or a sleeping handler's failure would go unseen
            self._reason = None
        return self._reason is not None

    async def _tear_down(self) -> None:
        await first_of(self.tasks.tear_down(), asyncio.sleep(_TEARDOWN_SECONDS))
        await self.background.close()
        for task in self.tasks.all:
            task.log.close()


def _explain(failure: BaseException) -> str:
    if isinstance(failure, TestbedError | SpecError):
        return str(failure)
    if isinstance(failure, OSError):
        return f"The machine refused something that the testbed needs: {failure}."
    return "spotdrill itself failed, which is a bug:\n" + "".join(traceback.format_exception(failure))
