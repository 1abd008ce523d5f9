"""Runs scenarios side by side on one stage, and judges each from its saved history."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import uvloop

from spotdrill.checks.judge import judge
from spotdrill.checks.result import ScenarioResult
from spotdrill.driver.options import Options
from spotdrill.driver.stage import Stage, open_stage
from spotdrill.errors import TestbedError
from spotdrill.history.store import read_history
from spotdrill.spec.plan import Plan

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill, Stop

T = TypeVar("T")

_SIDE_BY_SIDE = 24  # each has a worker or more in memory
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Suite:
    def __init__(self, stage: Stage, options: Options) -> None:
        self.running: dict[str, Drill] = {}
        self._stage = stage
        self._options = options
        self._room = asyncio.Semaphore(_SIDE_BY_SIDE)
        self._stop: tuple[Stop, str] | None = None

    def abort(self, reason: "Stop", detail: str) -> None:
        """End the scenarios that are running, and those still to come."""
        self._stop = self._stop or (reason, detail)
        for drill in self.running.values():
            drill.abort(reason, detail)

    async def run(self, plan: Plan) -> ScenarioResult:
        """Its files go to a folder with the plan's name."""
        from spotdrill.driver.drill import Drill  # slow to import, so it loads while the backend starts

        folder = self._options.out / plan.name
        async with self._room:
            try:
                drill = self.running[plan.name] = Drill(plan, self._stage, self._options, folder)
                if self._stop:
                    drill.abort(*self._stop)
                await drill.run()
            except OSError as error:
                raise TestbedError(f"{folder} cannot be written: {error.strerror}.") from None
            finally:
                self.running.pop(plan.name, None)
        del drill  # a large scenario is about to be in memory again, as its history
        result = judge(read_history(folder / "history.jsonl"), plan.name)
        if plan.name == "clean" and result.blocks_the_rest:
            self.abort("skipped", "cancelled, because `clean` did not pass")
        return result


async def run_plans(
    plans: Sequence[Plan],
    options: Options,
    on_start: Callable[[Suite], None] = lambda suite: None,
    on_result: Callable[[ScenarioResult], None] = lambda result: None,
) -> list[ScenarioResult]:
    async with open_stage(options, plans) as stage:
        suite = Suite(stage, options)
        on_start(suite)

        async def run(plan: Plan) -> ScenarioResult:
            try:
                result = await suite.run(plan)
            except Exception as error:
                suite.abort("broke", str(error))
                raise
            on_result(result)
            return result

        with on_stop_signal(lambda name: suite.abort("cancelled", f"The run was stopped by {name}.")):
            outcomes = await asyncio.gather(*map(run, plans), return_exceptions=True)
    if failure := next((it for it in outcomes if isinstance(it, BaseException)), None):
        raise failure
    return [it for it in outcomes if isinstance(it, ScenarioResult)]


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
