"""One run of a scenario, from the first event of its history to the last, however it ends."""

import asyncio
import time
import traceback
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Literal

from spotdrill import __version__
from spotdrill.clock import Clock
from spotdrill.driver import scenario_folder
from spotdrill.driver.background import Background, first_of
from spotdrill.driver.drill import Drill
from spotdrill.driver.options import Options
from spotdrill.driver.pauses import PauseWatch
from spotdrill.driver.script import Script
from spotdrill.driver.secrecy import Secrecy
from spotdrill.driver.stage import Stage
from spotdrill.driver.steps import Steps
from spotdrill.driver.withholding import withhold
from spotdrill.errors import SpecError, TestbedError
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import FORMAT_VERSION, read_history
from spotdrill.load.plan import Plan

Stop = Literal["skipped", "cancelled", "broke"]

_TEARDOWN_SECONDS = 30


class Session:
    def __init__(self, plan: Plan, stage: Stage, options: Options, folder: Path, script: type[Script] = Steps) -> None:
        self.plan, self._stage, self._options, self._folder, self._script = plan, stage, options, folder, script
        self._secrecy, clock = Secrecy(plan), Clock("real" if options.real_time else "skipping")
        scenario_folder.prepare(folder)
        ledger = Ledger(has_evidence=plan.testbed.done is not None)
        self.journal = Journal(clock, ledger, folder / scenario_folder.HISTORY, self._secrecy.scrub)
        clock.on_jump = lambda seconds: self.journal.note(events.Jumped, seconds)
        self.background = Background(clock)
        self.drill = Drill(plan, stage, options, folder, self.journal, self.background, self._secrecy)
        self.pauses = PauseWatch(plan.testbed, self.journal)
        self._stop: tuple[Stop, str] | None = None
        self._stopped = asyncio.Event()

    def abort(self, reason: Stop, detail: str) -> None:
        self._stop = self._stop or (reason, detail)
        self._stopped.set()

    async def run(self, owner: Callable[[], Coroutine[None, None, None]] | None = None) -> None:
        """Whatever goes wrong ends up in the history, and every task is gone when this returns.

        `owner` runs beside the drill from when that is up, to work it by hand.
        """
        began, background = time.monotonic(), self.background
        self._begin()
        if because := self.plan.skipped_because:
            self.abort("skipped", because)
        output: tuple[str, ...] = ()
        try:
            async with AsyncExitStack() as cleanup:
                try:
                    if not self._stop:
                        background.spawn(self._once_up(owner))
                        await first_of(background.spawn(self.drill.play(self._script, cleanup)), self._stopped.wait())
                finally:
                    output = self.drill.tasks.last_output()
                    await self._tear_down()
        except Exception as error:
            background.fail(error)
        try:
            await self._stage.backend.check()
        except TestbedError as death:  # the likeliest cause of whatever else went wrong
            background.failure = death
        if failure := background.failure or self.journal.failure:
            self.abort("broke", _explain(failure))
        reason, detail = self._stop or (self.drill.reason or "broke", "")
        self.journal.note(events.Ended, reason, time.monotonic() - began, detail, output)
        self.journal.close()

    def _begin(self) -> None:
        plan, saved, runtime = self.plan, withhold(self.plan), self._stage.runtime
        self.journal.record(
            events.Began(
                0,
                FORMAT_VERSION,
                __version__,
                plan.name,
                saved.testbed,
                saved.scenario,
                self._options.seed,
                plan.scenario.start_epoch or self.journal.clock.epoch,
                runtime.name,
                self._stage.backend.name,
                self._options.real_time,
                (*runtime.limits, *map(self._secrecy.hide_secrets, plan.notes)),
                saved.paths,
                saved.scenario_file,
            )
        )
        if not self.journal.failure:
            scenario_folder.save_settings(self._folder, saved._asdict())

    async def _once_up(self, owner: Callable[[], Coroutine[None, None, None]] | None) -> None:
        """End as broken if a pause of spotdrill itself may have changed the verdict, so that the history says so."""
        await self.drill.is_up.wait()
        if owner:
            self.background.spawn(owner())
        try:
            # Whoever works a testbed by hand keeps it to the end.
            await self.pauses.until_in_doubt(goes_on=lambda: self.drill.script.is_open)
        finally:  # cancelled once the tasks are gone, and before the history ends
            if self.drill.reason:
                self.pauses.look_back(lambda: read_history(self._folder / scenario_folder.HISTORY))
            if doubt := self.pauses.doubt:
                self.abort("broke", doubt)

    async def _tear_down(self) -> None:
        await first_of(self.drill.tasks.tear_down(), asyncio.sleep(_TEARDOWN_SECONDS))
        await self.background.close()
        for task in self.drill.tasks.all:
            task.log.close()


def _explain(failure: BaseException) -> str:
    if isinstance(failure, TestbedError | SpecError):
        return str(failure)
    if isinstance(failure, OSError):
        return f"The machine refused something that the testbed needs: {failure}."
    return "spotdrill itself failed, which is a bug:\n" + "".join(traceback.format_exception(failure))
