"""The plan of a saved scenario, rebuilt from its history."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import SpecError
from spotdrill.explore.restoring import current_plan, restore, withheld_in
from spotdrill.history import events
from spotdrill.history.store import read_history
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan, load_testbed, make_plan, read_testbed
from spotdrill.report.digest import distinct_problems
from spotdrill.report.manifest import read_manifest
from spotdrill.report.run import history_in, holds_a_run, judge_again
from spotdrill.spec.automation import with_agreeing_rates


@dataclass(frozen=True)
class Saved:
    result: ScenarioResult
    began: events.Began
    plan: Plan
    file: Path | None  # the testbed's, if it is here


def open_saved(path: Path, file: Path | None) -> Saved:
    """Of a run's folder, the scenario that its report shows first. `file` stands in for the testbed file of then."""
    result = chosen(path)
    history_file = Path(result.folder, "history.jsonl") if path.is_dir() else path
    history = read_history(history_file)
    if not (began := history.began):
        raise SpecError(f"{history_file} was cut short before it began, so there is nothing to replay. Run it again.")
    if any(map(_was_by_hand, history.events)):
        raise SpecError(f"{history_file} was driven by hand, so it has no steps to replay. Write them as a scenario.")
    data = began.testbed | ({"folder": load_testbed(read_testbed(file)).folder} if file else {})
    if not Path(data["folder"]).is_dir():
        raise SpecError(f"The worker was in {data['folder']}, which is not here. Name its testbed file with -f.")
    file = file or _original_file(history_file)
    saved, paths, source = copy.deepcopy({"testbed": data, "scenario": began.scenario}), withheld_in(began), None
    try:
        source = current_plan(began, file, Path(data["folder"])) if file else None
    except SpecError:
        if paths:  # otherwise the file only says what to mask, and the saved settings stand on their own
            raise
    restore(saved, paths, source, file)
    saved["testbed"] = with_agreeing_rates(saved["testbed"])
    plan = make_plan(result.name, *(Document.of(settings, str(history_file)) for settings in saved.values()))
    if source:
        plan = replace(plan, given=source.given, scenario_file=source.scenario_file)
    return Saved(result, began, plan, file)


def outcome(saved: ScenarioResult, runs: Sequence[ScenarioResult]) -> str:
    """A run reproduces a failure if it shows one of its kinds with the same cause."""
    if not (causes := saved.failed_causes):
        return f"The saved run had not failed. Now it failed {sum(it.verdict == 'fail' for it in runs)} of {len(runs)}."
    rates = (
        f"{kind} ({code}) reproduced {sum((kind, code) in it.failed_causes for it in runs)} of {len(runs)}"
        for kind, code in sorted(causes)
    )
    others = sum(it.verdict == "fail" and not causes & it.failed_causes for it in runs)
    return "; ".join([*rates, *([f"{others} failed in another way"] if others else [])]) + "."


def chosen(path: Path) -> ScenarioResult:
    if not holds_a_run(path):
        raise SpecError(f"{path} holds no history. Name the folder of a scenario that failed.")
    scenarios = judge_again(path).scenarios
    if history_in(path).is_file():
        return scenarios[0]
    if not (problems := distinct_problems([it for it in scenarios if it.verdict == "fail"])):
        raise SpecError(f"Nothing failed in {path}. To run one of its scenarios again, name that scenario's folder.")
    return problems[0].scenarios[0]


def _was_by_hand(event: object) -> bool:
    is_unscripted = isinstance(event, events.FaultFired) and event.step < 0
    return is_unscripted or (isinstance(event, events.Enqueued) and event.task == "by hand")


def _original_file(history_file: Path) -> Path | None:
    manifests = map(read_manifest, history_file.resolve().parents[1:3])  # a repeat lies one folder deeper
    return next((Path(it.file) for it in manifests if it and it.file and Path(it.file).is_file()), None)
