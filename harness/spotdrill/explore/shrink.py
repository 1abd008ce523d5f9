"""Cuts a failing trial down to the fewest steps, tasks and jobs that fail in the same way."""

import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace

from spotdrill.driver.suite import all_of
from spotdrill.explore.trial import StepData, Trial, send_of

Attempt = Callable[[Trial], Awaitable[bool]]  # whether one run of it failed in the same way

_CONFIRMATIONS = 2  # a smaller scenario that fails only by luck is no gain


async def shrink(trial: Trial, tasks: int, attempt: Attempt, seconds: float) -> Trial:
    """`tasks` is the testbed's count. No new round begins after `seconds`."""
    deadline, tried = time.monotonic() + seconds, [trial]
    while candidates := sorted(_untried(_smaller(trial, tasks), tried), key=lambda it: _size(it, tasks)):
        outcomes = await all_of(map(attempt, candidates))
        for candidate in (it for it, failed in zip(candidates, outcomes, strict=True) if failed):
            if all(await all_of(attempt(candidate) for _ in range(_CONFIRMATIONS))):
                trial = candidate
                break
        if time.monotonic() > deadline:
            break
    return trial


def _untried(candidates: Iterator[Trial], tried: list[Trial]) -> Iterator[Trial]:
    for candidate in candidates:
        if candidate not in tried:
            tried.append(candidate)
            yield candidate


def _size(trial: Trial, tasks: int) -> tuple[int, ...]:
    return len(trial.steps), trial.tasks or tasks, trial.jobs_sent, sum(step.get("nth", 1) for step in trial.steps)


def _smaller(trial: Trial, default_tasks: int) -> Iterator[Trial]:
    steps, tasks = trial.steps, trial.tasks or default_tasks
    for number, step in enumerate(steps):
        # Without the wait for `steady`, whether a rival is up in time would be luck.
        if not (step.get("at") == "steady" and tasks > 1):
            yield replace(trial, steps=_without(steps, number))
    if len(steps) > 1 and steps[-1].get("when") == "redelivered":  # the first fault may only have made it a later job
        later = _at_nth(steps[-1], steps[-1].get("nth", 1) + 1)
        yield replace(trial, steps=_without((*steps[:-1], later), len(steps) - 2))
    for fewer in {1, 2, tasks - 1}:
        if 0 < fewer < tasks:
            yield replace(trial, tasks=None if fewer == default_tasks else fewer)
    for jobs in {1, 2, trial.jobs // 2, trial.jobs - 1}:
        if 0 < jobs < trial.jobs:
            yield replace(trial, jobs=jobs)
            yield replace(trial, jobs=jobs, steps=tuple(_at_nth(step, 1) for step in steps))
    for number, step in enumerate(steps):
        for nth in {1, step.get("nth", 1) - 1}:
            if 0 < nth < step.get("nth", 1):
                yield replace(trial, steps=(*steps[:number], _at_nth(step, nth), *steps[number + 1 :]))


def _without(steps: tuple[StepData, ...], number: int) -> tuple[StepData, ...]:
    """With no fault before it, a step has no drain or redelivery to wait for."""
    kept = [*steps[:number], *steps[number + 1 :]]
    if (first := next((n for n, step in enumerate(kept) if send_of(step) is None), None)) is not None:
        kept[first] = {key: value for key, value in kept[first].items() if key != "when"}
    return tuple(kept)


def _at_nth(step: StepData, nth: int) -> StepData:
    trigger = {key: value for key, value in step.items() if key not in ("nth", "do")}
    return trigger | ({"nth": nth} if nth > 1 else {}) | {"do": step["do"]}
