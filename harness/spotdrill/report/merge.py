"""The folders of several runs, such as the shards of a CI matrix, judged as one."""

import functools
import operator
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import SpecError
from spotdrill.report.manifest import Shard, read_manifest
from spotdrill.report.run import RunResult, holds_a_run, judge_again


def merge(paths: Sequence[Path]) -> RunResult:
    paths = list({path.resolve(): path for path in paths}.values())
    found = [path for path in paths if holds_a_run(path)]
    if not found:
        raise SpecError(f"{paths[0]} holds no history. Name each folder that `spotdrill run` wrote, as in shards/*.")
    shards = {path: manifest.shard for path in found if (manifest := read_manifest(path)) and manifest.shard}
    gaps = [*_missing(shards), *(_gap(str(path), "It holds no history.") for path in paths if path not in found)]
    parts = {path: judge_again(path) for path in found}
    scenarios: dict[str, ScenarioResult] = {}
    for path, part in parts.items():
        doubt = part.coverage and part.coverage.doubt()  # it is stated once, for the whole
        for scenario in (scenario for scenario in part.scenarios if scenario != doubt):
            name = f"{scenario.name} ({path})" if scenario.name in scenarios else scenario.name
            scenarios[name] = msgspec.structs.replace(scenario, name=name)
    explored = [part.coverage for part in parts.values() if part.coverage]
    coverage = functools.reduce(operator.add, explored) if explored else None
    return RunResult.of([*scenarios.values(), *gaps], parts[found[0]].seed, coverage)


def _missing(shards: dict[Path, Shard]) -> Iterator[ScenarioResult]:
    """Shards of different runs do not fill each other's gaps."""
    runs: dict[tuple[str, int], dict[int, Path]] = {}
    for path, shard in shards.items():
        runs.setdefault((shard.whole, shard.count), {})[shard.index] = path
    for (_, count), present in runs.items():
        reason = "This shard is missing."
        if len(runs) > 1:
            reason += f" {min(present.values())} differs from other folders in its testbed, scenarios or shard count."
        absent = (index for index in range(1, count + 1) if index not in present)
        yield from (_gap(f"shard {index}/{count}", reason) for index in absent)


def _gap(name: str, reason: str) -> ScenarioResult:
    return ScenarioResult(name, "inconclusive", reasons=(reason,))
