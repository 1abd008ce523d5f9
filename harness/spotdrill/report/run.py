"""A run's folder: what was planned, and what came of it."""

import dataclasses
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from spotdrill.checks.result import RESULT_VERSION, ScenarioResult, Verdict, overall, worst_of
from spotdrill.driver.options import run_folders
from spotdrill.driver.scenario_folder import check_vacant
from spotdrill.driver.suite import judge_saved
from spotdrill.errors import SpecError
from spotdrill.history.store import read_history
from spotdrill.load.suite import QUICK
from spotdrill.report.coverage import Coverage
from spotdrill.report.digest import Digest
from spotdrill.report.folder import MANIFEST, check_names, remove_reports, save
from spotdrill.report.html import page
from spotdrill.report.junit import junit
from spotdrill.report.manifest import Manifest, Shard, read_manifest
from spotdrill.report.markdown import markdown

_NOT_TRIED_BY_QUICK = (
    "Not tried by --quick: refused, late or partly failed calls, a kill after each call, a job that outlasts the "
    "drain, redelivery, poison messages, deployments and droughts. The standard suite tries them."
)


class RunResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """`result.json`."""

    version: int
    verdict: Verdict
    seed: int
    scenarios: tuple[ScenarioResult, ...]
    coverage: Coverage | None = None

    @classmethod
    def of(cls, scenarios: Sequence[ScenarioResult], seed: int, coverage: Coverage | None = None) -> "RunResult":
        """Gaps in an exploration take away a pass. They add nothing to a failure."""
        verdict = overall(scenario.verdict for scenario in scenarios)
        if coverage and (doubt := coverage.doubt()) and verdict != "fail":
            scenarios, verdict = [*scenarios, doubt], doubt.verdict
        return cls(RESULT_VERSION, verdict, seed, tuple(scenarios), coverage)

    @property
    def digest(self) -> Digest:
        failed = (scenario for scenario in self.scenarios if scenario.failed_runs)
        rates = (f"{scenario.name} failed in {scenario.failed_runs} of {scenario.runs} runs." for scenario in failed)
        notes = [*rates, *(self.coverage.notes() if self.coverage else ())]
        if self.verdict == "pass" and _is_quick(self.scenarios):
            notes.append(_NOT_TRIED_BY_QUICK)
        return Digest(
            self.verdict, self.scenarios, replay_command, notes, self.coverage.gaps() if self.coverage else {}
        )


def _is_quick(scenarios: Sequence[ScenarioResult]) -> bool:
    return {scenario.name.partition(" (")[0] for scenario in scenarios} == set(QUICK)  # a merge marks each `clean`


def replay_command(scenario: ScenarioResult) -> str:
    folder = f"./{scenario.folder}" if scenario.folder.startswith("-") else scenario.folder
    return shlex.join(["spotdrill", "replay", folder]) if folder else ""


def begin_run(
    folder: Path,
    scenarios: Sequence[str],
    seed: int,
    repeat: int = 1,
    shard: Shard | None = None,
    file: Path | None = None,
    coverage: Coverage | None = None,
) -> Manifest:
    """Refuses, before anything starts, a folder in which a scenario would meet a file that is not spotdrill's own."""
    check_names(folder, scenarios)
    for name in scenarios:
        if file and file.resolve().parent == (folder / name).resolve():
            raise SpecError(f"{file} lies where the results of {name} go. Choose another --out.")
        for place in run_folders(folder / name, repeat):
            check_vacant(place, folder)
    source = str(file.resolve()) if file else None
    manifest = Manifest(RESULT_VERSION, tuple(scenarios), seed, repeat, shard, source, coverage, date=time.time())
    save_manifest(folder, manifest)
    return manifest


def save_manifest(folder: Path, manifest: Manifest) -> None:
    save(folder / MANIFEST, _json(manifest))


def save_reports(folder: Path, result: RunResult, rerun: Callable[[ScenarioResult], str] = replay_command) -> None:
    reports = _reports(folder, result, rerun)
    if result.verdict != "pass":
        for name, content in reports:
            save(folder / name, content)
        return
    try:
        for name, content in list(reports):  # the page is slow to make, and the run may yet be killed
            save(folder / name, content)
    except BaseException:  # the run ends as broken, and no file may say otherwise
        remove_reports(folder)
        raise


def _reports(folder: Path, result: RunResult, rerun: Callable[[ScenarioResult], str]) -> Iterator[tuple[str, bytes]]:
    digest = dataclasses.replace(result.digest, rerun=rerun)
    yield "junit.xml", junit(result.scenarios, rerun)
    yield "result.json", _json(result)
    yield "summary.md", markdown(digest).encode()
    yield "report.html", page(digest, result.seed, folder)


def holds_a_run(path: Path) -> bool:
    return (path / MANIFEST).is_file() or history_in(path).is_file()


def history_in(path: Path) -> Path:
    return path / "history.jsonl" if path.is_dir() else path


def judge_again(path: Path) -> RunResult:
    """`path` is a run's folder, a scenario's folder, or a history. A shard is judged on its own share."""
    if manifest := read_manifest(path):
        runs = (
            [_judge_run(run, name) for run in run_folders(path / name, manifest.repeat)] for name in manifest.scenarios
        )
        reason = "The run was cut short before it had tried the calls that the worker makes."
        gaps = [ScenarioResult("learned scenarios", "inconclusive", reasons=(reason,))] if manifest.unlearned else []
        return RunResult.of([*map(worst_of, runs), *gaps], manifest.seed, manifest.coverage)
    began = read_history(history_in(path)).began
    repeats = sorted(path.glob("run-*/history.jsonl"))
    return RunResult.of([worst_of([*map(judge_saved, [history_in(path), *repeats])])], began.seed if began else 0)


def _judge_run(folder: Path, name: str) -> ScenarioResult:
    if not (folder / "history.jsonl").is_file():
        return ScenarioResult(name, "inconclusive", reasons=("It left no history.",))
    return judge_saved(folder / "history.jsonl", name)


def _json(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
