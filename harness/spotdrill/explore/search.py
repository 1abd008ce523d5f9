"""An exploration: undisturbed runs, each fault at each of their boundaries, then what those faults bring out."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spotdrill.checks.result import ScenarioResult
from spotdrill.driver.suite import Suite
from spotdrill.explore import moves
from spotdrill.explore.boundaries import trace
from spotdrill.explore.failures import shrink_failure
from spotdrill.explore.frontier import Frontier
from spotdrill.explore.moves import Move
from spotdrill.explore.trial import Trial
from spotdrill.history import events
from spotdrill.history.store import History, read_history
from spotdrill.load.document import Document
from spotdrill.load.plan import load_testbed
from spotdrill.report.coverage import Coverage
from spotdrill.spec.expect import Kind

_TRIES = 3  # for a trial that a pass needs, and that proved nothing
_PACE_SECONDS = 0.02
_LEAST_SHRINKING_SECONDS = 30


@dataclass(frozen=True)
class Bounds:
    budget: float  # seconds after which no trial begins. Those under way go on, since a hang may be the bug
    seed: int
    shard: tuple[int, int] = (1, 1)
    fail_fast: bool = False


class Exploration:
    def __init__(
        self, suite: Suite, testbed: Document, bounds: Bounds, on_result: Callable[[ScenarioResult, bool], None]
    ) -> None:
        """`on_result` hears of each result that counts, and whether it is news."""
        self.results: list[ScenarioResult] = []  # the shrunk come first
        self.coverage = Coverage()
        self._suite = suite
        self._document = testbed
        self._testbed = load_testbed(testbed)
        self._bounds = bounds
        self._on_result = on_result
        self._frontier = Frontier(bounds.seed, bounds.shard)
        self._deadline = time.monotonic() + bounds.budget
        self._causes: set[tuple[Kind, str]] = set()
        self._work: set[asyncio.Task[None]] = set()
        self._unobserved = 0
        self._shrinking = 0
        self._error: BaseException | None = None

    async def run(self) -> None:
        for base in moves.undisturbed(self._testbed):
            self._unobserved += 1
            self._spawn(self._observe(base))
        while True:
            if self._has_seen_enough():
                self._suite.abort("skipped", "cancelled, because the exploration had already failed")
            move = self._next_move() if self._suite.has_room else None
            if move:
                self._spawn(self._make(move))
            elif not self._work:
                break
            await asyncio.sleep(_PACE_SECONDS)
        if self._error:
            raise self._error
        self.coverage.untried += (it.trial.name for it in self._frontier.required)
        self.coverage.pairs_left += len(self._frontier.pairs)
        if self._suite.stop and self._suite.stop[0] != "skipped":
            self.coverage.stopped = self._suite.stop[1]

    def _has_seen_enough(self) -> bool:
        """Once the time is up, trials that are still running could not change a failure that has been shrunk."""
        is_over = self._bounds.fail_fast or time.monotonic() > self._deadline
        return is_over and bool(self.coverage.shrunk) and not self._shrinking

    def _next_move(self) -> Move | None:
        if self._suite.stop or (self._bounds.fail_fast and self._causes):
            return None
        return self._frontier.take(self._deadline - time.monotonic(), may_sample=not self._unobserved)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            self._work.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._error = self._error or error
                self._suite.abort("broke", str(error))

        self._work.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)

    async def _observe(self, base: Trial) -> None:
        result = await self._suite.run(base.plan(self._document))
        self._unobserved -= 1
        self._count(base, result, is_news=base.name == "clean")
        if not result.has_passed:
            return
        history = _history(result)
        seen = trace(history)
        self.coverage.equivalent += seen.equivalent
        found = list(moves.first_moves(base, seen.boundaries, self._testbed))
        if base.name == "clean":
            found += (*moves.standing_moves(base), *moves.call_moves(base, history, self._testbed))
        self._frontier.add(it for it in found if not it.trial.plan(self._document).skipped_because)

    async def _make(self, move: Move) -> None:
        plan = move.trial.plan(self._document)
        for _ in range(1 if move.tier == "pair" else _TRIES):
            result = await self._suite.run(plan)
            if result.verdict == "fail" or result.has_passed or self._suite.stop:
                break
        history = _history(result)
        was_stopped = self._suite.stop is not None and result.verdict != "fail" and not result.has_passed
        has_landed = not was_stopped and not any(isinstance(it, events.FaultMissed) for it in history.events)
        self._cover(move, has_landed and (result.verdict == "fail" or result.has_passed), has_landed or was_stopped)
        if has_landed or result.verdict == "fail":
            self._count(move.trial, result)
        if move.tier == "first" and result.has_passed:
            after = trace(history).boundaries
            self._frontier.add(moves.later_moves(move.trial, after, self._testbed, result.wall_seconds))

    def _cover(self, move: Move, is_covered: bool, was_aimed_well: bool) -> None:
        coverage, name = self.coverage, move.trial.name
        if is_covered and move.boundary and move.boundary not in coverage.boundaries:
            coverage.boundaries.append(move.boundary)
        if move.tier == "pair":
            coverage.pairs += is_covered
            coverage.pairs_left += not is_covered
        elif is_covered:
            coverage.covered.append(name)
        elif not was_aimed_well:
            is_needed = move.tier == "first" and not move.trial.steps[-1].get("optional")
            (coverage.missed if is_needed else coverage.elusive).append(name)
        elif self._suite.stop:
            coverage.untried.append(name)

    def _count(self, trial: Trial, result: ScenarioResult, is_news: bool = False) -> None:
        new = sorted(result.failed_causes - self._causes)
        self._causes.update(new)
        self.results.append(result)
        self._on_result(result, is_news or bool(new) or (result.verdict == "inconclusive" and not result.has_passed))
        if trial.name == "clean" or (self._bounds.fail_fast and len(self._causes) > len(new)):
            return
        for cause in new:
            self._shrinking += 1
            self._spawn(self._shrink(trial, result, cause))

    async def _shrink(self, trial: Trial, found: ScenarioResult, cause: tuple[Kind, str]) -> None:
        seconds = max(self._bounds.budget, _LEAST_SHRINKING_SECONDS)
        result, shrunk = await shrink_failure(self._suite, self._document, trial, found, cause, seconds)
        self.results.insert(len(self.coverage.shrunk), result)
        self.coverage.shrunk.append(shrunk)
        self._shrinking -= 1
        self._on_result(result, True)


def _history(result: ScenarioResult) -> History:
    return read_history(Path(result.folder, "history.jsonl"))
