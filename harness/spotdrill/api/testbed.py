"""A worker and its queue, and the ways to put them to the test."""

import itertools
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from spotdrill.api.live import LiveTestbed
from spotdrill.api.loop_thread import LoopThread
from spotdrill.api.result import Result
from spotdrill.api.settings import Settings, as_document
from spotdrill.api.simulated import Simulated
from spotdrill.checks.result import ScenarioResult
from spotdrill.driver.options import Options
from spotdrill.driver.suite import Suite, run_plans
from spotdrill.errors import SpecError
from spotdrill.explore.learning import Learner
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan, make_plan, read_testbed, testbed_document
from spotdrill.load.suite import STANDARD, make_plans
from spotdrill.report.folder import DEFAULT_OUT
from spotdrill.report.manifest import Manifest
from spotdrill.report.run import RunResult, begin_run, replay_command, save_reports
from spotdrill.simulate.comparison import Comparison
from spotdrill.simulate.plans import parse_length, unscripted, with_inert_workers

Source = str | os.PathLike[str] | Settings

_STEP_BY_STEP = "step-by-step"


class Testbed:
    """`source` is a testbed file, or what one would hold. Nothing is read or started until `run` or `start`."""

    __test__ = False  # pytest collects classes named Test*

    def __init__(
        self,
        source: Source = "spotdrill.yaml",
        *,
        out: str | os.PathLike[str] = DEFAULT_OUT,
        seed: int | None = None,
        runtime: Literal["process", "docker"] | None = None,
        backend: str | None = None,
        real_time: bool = False,
    ) -> None:
        if runtime not in (None, "process", "docker"):
            raise SpecError(f"The runtime is {runtime!r}. Use `process` or `docker`.")
        self.results: list[Result] = []
        self._folder = Path.cwd()
        self._source = source if isinstance(source, Mapping) else Path(source).absolute()
        seed = random.SystemRandom().randrange(10**6) if seed is None else seed
        self._options = Options(Path(out).absolute(), seed, runtime, backend, real_time)

    def __repr__(self) -> str:
        return f"<Testbed {self._source if isinstance(self._source, Path) else 'inline'}>"

    def run(self, *scenarios: Source, repeat: int = 1, check: bool = True) -> Result:
        """Run scenarios side by side: names, paths, or what a scenario file would hold. With none, the standard suite.

        Raises DrillFailed unless the verdict is pass. With `check=False`, asserting on the result is up to you.
        """
        __tracebackhide__ = True
        if repeat < 1:
            raise SpecError(f"`repeat` is {repeat}. Use 1 or more.")
        testbed = self._document()
        plans = _plans(testbed, scenarios or STANDARD)
        options, manifest = self._begin(plans, repeat)
        named = ["" if isinstance(source, Mapping) else os.fspath(source) for source in scenarios]
        learner = Learner(testbed, named, plans, options.out, manifest)
        result = self._conclude(options, _run_to_the_end(plans, options, learner), can_replay=True)
        if check:
            result.check()
        return result

    def simulate(
        self,
        scenario: Source | None = None,
        *,
        duration: str | float | None = None,
        repeat: int = 1,
        vary: Mapping[str, Sequence[object]] | None = None,
        assumptions: bool | None = None,
        check: bool = True,
    ) -> Simulated:
        """As `spotdrill simulate`. Raises DrillFailed unless the verdict is pass, or `check` is false."""
        __tracebackhide__ = True
        testbed = with_inert_workers(self._document())
        plans = [unscripted(testbed)] if scenario is None else _plans(testbed, [scenario])
        file = self._source.name if isinstance(self._source, Path) else "inline"
        seconds, variations = parse_length(duration, "`duration`"), as_document(vary or {}, "vary").data
        comparison = Comparison({file: plans}, self._options.seed, seconds, repeat, variations, assumptions)
        folder = _new_folder(self._options.out)
        # The caller may be running an event loop of its own.
        result = Simulated(comparison.run(folder, lambda run: "", may_use_this_process=False), folder)
        if check:
            result.check()
        return result

    @contextmanager
    def start(self, overrides: Settings | None = None) -> Iterator[LiveTestbed]:
        """Start the tasks and send no jobs. Leaving the block lets the jobs settle, and checks the verdict."""
        __tracebackhide__ = True
        document = as_document(overrides or {}, "start()")
        if "steps" in document.data:
            raise document.error(("steps",), "has no place here. Give a whole scenario to `run`")
        plan = make_plan(_STEP_BY_STEP, self._document(), document)
        options, _ = self._begin([plan])
        with LoopThread() as engine:
            live = LiveTestbed(engine, plan, options, lambda it: self._conclude(options, it, can_replay=False))
            try:
                yield live
                if not live.is_finished:
                    live.finish()
            finally:
                live.abort()

    def _document(self) -> Document:
        if isinstance(self._source, Path):
            return read_testbed(self._source)
        return testbed_document(as_document(self._source, "Testbed()"), self._folder)

    def _begin(self, plans: Sequence[Plan], repeat: int = 1) -> tuple[Options, Manifest]:
        options = replace(self._options, out=_new_folder(self._options.out), repeat=repeat)
        file = self._source if isinstance(self._source, Path) else None
        return options, begin_run(options.out, [plan.name for plan in plans], options.seed, repeat, file=file)

    def _conclude(self, options: Options, scenarios: list[ScenarioResult], can_replay: bool) -> Result:
        run, rerun = RunResult.of(scenarios, options.seed), replay_command if can_replay else lambda _: ""
        save_reports(options.out, run, rerun)
        self.results.append(Result(run.verdict, run.scenarios, run.seed, options.out, rerun))
        return self.results[-1]


def _plans(testbed: Document, scenarios: Sequence[Source]) -> list[Plan]:
    plans = make_plans(testbed, [os.fspath(it) for it in scenarios if not isinstance(it, Mapping)])
    taken = {plan.name for plan in plans}
    names = (name for n in itertools.count(1) if (name := f"inline-{n}".removesuffix("-1")) not in taken)
    inline = zip(names, (it for it in scenarios if isinstance(it, Mapping)), strict=False)
    return plans + [make_plan(name, testbed, as_document(settings, name)) for name, settings in inline]


def _run_to_the_end(plans: Sequence[Plan], options: Options, learner: Learner) -> list[ScenarioResult]:
    suites: list[Suite] = []
    with LoopThread() as engine:
        running = engine.submit(run_plans(plans, options, suites.append, plans_after=learner.plans_after))
        try:
            return running.result()
        finally:
            if suites and not running.done():  # Ctrl-C, or a test's time limit
                engine.soon(lambda: suites[0].abort("cancelled", "The run was stopped by its caller."))
                wait([running])


def _new_folder(out: Path) -> Path:
    """No run takes the place of another, in this process or any other."""
    number = 1
    while True:
        try:
            (folder := out.resolve() / f"run-{number}").mkdir(parents=True)
            return folder
        except FileExistsError:
            number += 1
        except OSError as error:
            raise SpecError(f"{out} cannot be written: {error.strerror}. Choose another `out`.") from None
