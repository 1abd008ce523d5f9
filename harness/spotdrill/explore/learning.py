"""The scenarios that the standard suite adds as it goes, from the calls that its first scenarios show."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from spotdrill.checks.result import ScenarioResult
from spotdrill.explore.calls import trials_of_a_drain, trials_of_jobs
from spotdrill.explore.trial import Trial
from spotdrill.history.store import read_history
from spotdrill.spec.document import Document
from spotdrill.spec.plan import Plan

_UNDISTURBED, _INTERRUPTED = "clean", "interrupt-received"


def teachers(plans: Sequence[Plan]) -> tuple[str, ...]:
    """The names of those that the suite learns from."""
    return tuple(plan.name for plan in plans if plan.name in (_UNDISTURBED, _INTERRUPTED))


class Learner:
    def __init__(
        self,
        testbed: Document,
        plans: Sequence[Plan],
        shard: tuple[int, int] | None,
        on_learned: Callable[[str, Sequence[str]], None],
    ) -> None:
        """`on_learned` hears a teacher's name, and the names of the scenarios that it gave, before they begin."""
        self._document = testbed
        self._plans = {plan.name: plan for plan in plans}
        self._teachers = teachers(plans)
        self._shard = shard or (1, 1)
        self._on_learned = on_learned

    def plans_after(self, result: ScenarioResult) -> list[Plan]:
        if result.name not in self._teachers:
            return []
        learned: list[Plan] = []
        for trial in self._trials(result) if result.has_passed else ():
            plan = trial.plan(self._document)
            if self._plans.setdefault(plan.name, plan) is plan:
                learned.append(plan)
        self._on_learned(result.name, [plan.name for plan in learned])
        return learned

    def _trials(self, result: ScenarioResult) -> Iterable[Trial]:
        testbed, history = self._plans[result.name].testbed, read_history(Path(result.folder, "history.jsonl"))
        if result.name == _INTERRUPTED:  # only one shard runs it, and that one tries all that it shows
            return trials_of_a_drain(history, {"at": "received", "do": "interrupt"}, testbed, testbed.jobs.count)
        index, count = self._shard
        trials = trials_of_jobs(history, testbed, testbed.jobs.count)
        return (trial for trial in trials if slot_of(trial) % count == index - 1)


def slot_of(trial: Trial) -> int:
    """Chooses its shard, by its name alone, so that shards agree on it."""
    return zlib.crc32(trial.name.encode())
