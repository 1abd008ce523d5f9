"""The scenarios that the standard suite adds as it goes, from the calls that its first scenarios show."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from spotdrill.checks.result import ScenarioResult
from spotdrill.explore.calls import trials_of_a_drain, trials_of_jobs
from spotdrill.explore.trial import Trial
from spotdrill.history.store import read_history
from spotdrill.report.manifest import Manifest
from spotdrill.report.run import save_manifest
from spotdrill.spec.document import Document
from spotdrill.spec.plan import Plan

_UNDISTURBED, _INTERRUPTED = "clean", "interrupt-received"


class Learner:
    """Keeps the run's manifest up to date, so that a run which is cut short cannot be judged as whole."""

    def __init__(self, testbed: Document, plans: Sequence[Plan], folder: Path, manifest: Manifest) -> None:
        self._document = testbed
        self._plans = {plan.name: plan for plan in plans}
        self._folder = folder
        self._manifest = replace(manifest, unlearned=tuple(self._plans.keys() & {_UNDISTURBED, _INTERRUPTED}))
        save_manifest(folder, self._manifest)

    def plans_after(self, result: ScenarioResult) -> list[Plan]:
        if result.name not in self._manifest.unlearned:
            return []
        trials = {trial.name: trial for trial in self._trials(result)} if result.has_passed else {}
        self._manifest = replace(
            self._manifest,
            scenarios=(*self._manifest.scenarios, *trials),
            unlearned=tuple(name for name in self._manifest.unlearned if name != result.name),
        )
        save_manifest(self._folder, self._manifest)
        return [trial.plan(self._document) for trial in trials.values()]

    def _trials(self, result: ScenarioResult) -> Iterable[Trial]:
        testbed, history = self._plans[result.name].testbed, read_history(Path(result.folder, "history.jsonl"))
        if result.name == _INTERRUPTED:  # only one shard runs it, and that one tries all that it shows
            return trials_of_a_drain(history, {"at": "received", "do": "interrupt"}, testbed, testbed.jobs.count)
        index, count = (shard.index, shard.count) if (shard := self._manifest.shard) else (1, 1)
        trials = trials_of_jobs(history, testbed, testbed.jobs.count)
        return (trial for trial in trials if slot_of(trial) % count == index - 1)


def slot_of(trial: Trial) -> int:
    """Chooses its shard, by its name alone, so that shards agree on it."""
    return zlib.crc32(trial.name.encode())
