"""Shrinking, against made-up rules for what fails."""

import asyncio
import itertools

from spotdrill.explore.shrink import shrink
from spotdrill.explore.trial import Trial

STEADY = {"at": "steady", "do": "send"}
KILL = {"at": "received", "nth": 3, "do": "kill"}
AGAIN = {"at": "deleting", "when": "redelivered", "do": "interrupt"}


def smallest(trial, fails):
    async def attempt(candidate):
        return fails(candidate)

    return asyncio.run(shrink(trial, 1, attempt, 60))


def test_everything_that_is_not_needed_goes():
    found = smallest(Trial("x", (STEADY, KILL, AGAIN), 12, 3), lambda it: it.steps[-1:] and "deleting" in str(it.steps))
    assert found == Trial("x", ({"at": "deleting", "do": "interrupt"},), 1)


def test_what_is_needed_stays():
    def fails(trial):
        return len(trial.steps) == 2 and trial.jobs >= 3 and trial.steps[0].get("nth", 1) >= 2

    assert smallest(Trial("x", (KILL, AGAIN), 12), fails) == Trial("x", (KILL | {"nth": 2}, AGAIN), 3)


def test_a_rival_is_still_waited_for():
    found = smallest(Trial("x", (STEADY, KILL), 1, 4), lambda it: it.tasks and "kill" in str(it.steps))
    assert (found.tasks, found.steps[0]) == (2, STEADY)


def test_a_smaller_scenario_that_fails_only_by_luck_is_refused():
    trial, luck = Trial("x", (), 2), itertools.cycle([True, True, False])
    assert smallest(trial, lambda _: next(luck)) == trial
