"""The scenarios that the standard suite adds as it goes, from the calls that its first scenarios show."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import SpecError, suggest
from spotdrill.explore.calls import trials_of_a_drain, trials_of_jobs
from spotdrill.explore.trial import Trial
from spotdrill.history.store import read_history
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan
from spotdrill.load.suite import INTERRUPTED, UNDISTURBED, learned_among, teacher_of
from spotdrill.report.manifest import Manifest
from spotdrill.report.run import save_manifest


class Learner:
    """Keeps the run's manifest up to date, so that a run which is cut short cannot be judged as whole."""

    def __init__(
        self, testbed: Document, named: Sequence[str], plans: Sequence[Plan], folder: Path, manifest: Manifest
    ) -> None:
        """`named` are the scenarios that were asked for. With none, the standard suite runs all that it learns."""
        self._document = testbed
        self._wanted = learned_among(testbed, named)
        self._plans = {plan.name: plan for plan in plans}
        self._folder = folder
        teachers = map(teacher_of, self._wanted) if named else (UNDISTURBED, INTERRUPTED)
        self._manifest = replace(manifest, unlearned=tuple(sorted(self._plans.keys() & teachers)))
        save_manifest(folder, self._manifest)

    @property
    def has_more_to_learn(self) -> bool:
        return bool(self._manifest.unlearned)

    def plans_after(self, result: ScenarioResult) -> list[Plan]:
        if result.name not in self._manifest.unlearned:
            return []
        trials = self._chosen(result) if result.has_passed else {}
        self._manifest = replace(
            self._manifest,
            scenarios=(*self._manifest.scenarios, *trials),
            unlearned=tuple(name for name in self._manifest.unlearned if name != result.name),
        )
        save_manifest(self._folder, self._manifest)
        return [trial.plan(self._document) for trial in trials.values()]

    def _chosen(self, teacher: ScenarioResult) -> dict[str, Trial]:
        trials = {trial.name: trial for trial in self._trials(teacher)}
        wanted = [name for name in self._wanted if teacher_of(name) == teacher.name]
        if unknown := next((name for name in wanted if name not in trials), None):
            raise SpecError(f"`{teacher.name}` showed no call for {unknown}. {suggest(unknown, trials)}.")
        # Every shard runs `clean`, and only one runs the other.
        shard = self._manifest.shard if teacher.name == UNDISTURBED else None
        names = (name for name in wanted or trials if not shard or slot_of(name) % shard.count == shard.index - 1)
        return {name: trials[name] for name in names}

    def _trials(self, teacher: ScenarioResult) -> Iterable[Trial]:
        testbed, history = self._plans[teacher.name].testbed, read_history(Path(teacher.folder, "history.jsonl"))
        if teacher.name == INTERRUPTED:
            return trials_of_a_drain(history, {"at": "received", "do": "interrupt"}, testbed, testbed.jobs.count)
        return trials_of_jobs(history, testbed, testbed.jobs.count)


def slot_of(name: str) -> int:
    """Chooses a learned scenario's shard by its name alone, so that shards agree on it."""
    return zlib.crc32(name.encode())
