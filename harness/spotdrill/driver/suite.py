"""Runs scenarios side by side on one stage, and judges each from its saved history."""

import asyncio
import itertools
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import uvloop

from spotdrill.checks.judge import judge
from spotdrill.checks.result import ScenarioResult, worst_of
from spotdrill.driver.options import Options, run_folders
from spotdrill.driver.pauses import PauseWatch
from spotdrill.driver.stage import Stage, cores, open_stage
from spotdrill.errors import TestbedError
from spotdrill.history.store import is_large, read_history
from spotdrill.load.plan import Plan

if TYPE_CHECKING:
    from spotdrill.driver.session import Session, Stop

T = TypeVar("T")

_SIDE_BY_SIDE = 24  # each has a worker or more in memory
_MOST_ATTEMPTS = 3  # at a scenario during which spotdrill itself is paused
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Suite:
    def __init__(self, stage: Stage, options: Options) -> None:
        self.running: dict[Path, Session] = {}
        self.stop: tuple[Stop, str] | None = None
        self._stage = stage
        self._options = options
        self._room = asyncio.Semaphore(_SIDE_BY_SIDE)

    def abort(self, reason: "Stop", detail: str) -> None:
        """End the scenarios that are running, and those still to come."""
        if not self.stop or self.stop[0] == "skipped":
            self.stop = reason, detail
        for session in self.running.values():
            self._pass_on_stop(session)

    @property
    def has_room(self) -> bool:
        """Another scenario would begin at once, and would not wait long for a core."""
        drills = (session.drill for session in self.running.values())
        starting = sum(not drill.is_up.is_set() or any(task.is_starting for task in drill.tasks) for drill in drills)
        return starting <= cores() and not self._room.locked()

    async def run(self, plan: Plan) -> ScenarioResult:
        """As often as the options say, each time with the next seed. Its files go to a folder with its name."""
        folders = run_folders(self._options.out / plan.name, self._options.repeat)
        return worst_of(await all_of(self.run_once(plan, folder, number) for number, folder in enumerate(folders)))

    async def run_once(self, plan: Plan, folder: Path, seed_offset: int = 0) -> ScenarioResult:
        try:
            options = replace(self._options, seed=self._options.seed + seed_offset)
            for _ in range(_MOST_ATTEMPTS):
                async with self._room:
                    watch = await self._attempt(plan, folder, options)
                if not watch.calls_for_another_run or (self.stop and self.stop[0] != "skipped"):
                    break
            file = folder / "history.jsonl"
            judged = partial(judge_saved, file, plan.name)
            # A large history must not stall the gateway, where a task of another scenario may be waiting.
            result = await asyncio.to_thread(judged) if is_large(file) else judged()
        except Exception as error:
            self.abort("broke", str(error))
            raise
        if plan.name == "clean" and result.blocks_the_rest:
            self.abort("skipped", "cancelled, because `clean` did not pass")
        return result

    async def _attempt(self, plan: Plan, folder: Path, options: Options) -> PauseWatch:
        from spotdrill.driver.session import Session  # slow to import, so it loads while the backend starts

        try:
            session = self.running[folder] = Session(plan, self._stage, options, folder)
            self._pass_on_stop(session)
            await session.run()
            return session.pauses
        except OSError as error:
            raise TestbedError(f"{folder} cannot be written: {error.strerror}.") from None
        finally:
            self.running.pop(folder, None)

    def _pass_on_stop(self, session: "Session") -> None:
        # The other runs of a `clean` that failed are what gives its rate.
        if self.stop and (self.stop[0], session.plan.name) != ("skipped", "clean"):
            session.abort(*self.stop)


def judge_saved(file: Path, name: str | None = None) -> ScenarioResult:
    history = read_history(file)
    name = name or (history.began.name if history.began else file.parent.name)
    return msgspec.structs.replace(judge(history, name), folder=str(file.parent))


@asynccontextmanager
async def open_suite(plans: Sequence[Plan], options: Options) -> AsyncIterator[Suite]:
    """The plans choose the runtime and the backend."""
    async with open_stage(options, plans) as stage:
        suite = Suite(stage, options)
        with on_stop_signal(lambda name: suite.abort("cancelled", f"The run was stopped by {name}.")):
            yield suite


async def run_plans(
    plans: Sequence[Plan],
    options: Options,
    on_start: Callable[[Suite], None] = lambda suite: None,
    on_result: Callable[[ScenarioResult], None] = lambda result: None,
    plans_after: Callable[[ScenarioResult], Sequence[Plan]] | None = None,
) -> list[ScenarioResult]:
    """`plans_after` adds plans in the light of a result. Theirs come last."""
    async with open_suite(plans, options) as suite:
        on_start(suite)

        async def run(plan: Plan) -> list[ScenarioResult]:
            result = await suite.run(plan)
            on_result(result)
            added = await all_of(map(run, plans_after(result) if plans_after else ()))
            return [result, *itertools.chain(*added)]

        families = await all_of(map(run, plans))
        return [family[0] for family in families] + [result for family in families for result in family[1:]]


async def all_of(work: Iterable[Awaitable[T]]) -> list[T]:
    """As `gather`, but an error waits for the rest, which have tasks to clear away."""
    outcomes = await asyncio.gather(*work, return_exceptions=True)
    if failure := next((outcome for outcome in outcomes if isinstance(outcome, BaseException)), None):
        raise failure
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]


@contextmanager
def on_stop_signal(stop: Callable[[str], None]) -> Iterator[None]:
    """Ctrl-C and its kin end a run in order. Off the main thread they are someone else's to handle."""
    loop = asyncio.get_running_loop()
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.getsignal(number) for number in numbers}
    for number in numbers:
        signal.signal(number, lambda number, _: loop.call_soon_threadsafe(stop, signal.Signals(number).name))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_engine(work: Coroutine[Any, Any, T]) -> T:
    """The engine is one process with one event loop."""
    return uvloop.run(work)
