"""What every report says, whatever its form: the verdict, each cause once, and each doubt once."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from spotdrill.checks.result import Finding, Requeue, ScenarioResult, Verdict
from spotdrill.report.grid import WORST_FIRST, Grid, grid_of
from spotdrill.report.outline import Outline, read_outline
from spotdrill.spec.values import format_duration

_MOST_ROWS = 30
_TALLY_WORDS = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed", "skipped": "skipped"}
_PARTICULARS = re.compile(r"\bjob-\w+|[\w-]*\d[\w.-]*")  # ids, counts and times


@dataclass(frozen=True)
class Digest:
    verdict: Verdict
    scenarios: Sequence[ScenarioResult]
    rerun: Callable[[ScenarioResult], str]  # the command to paste, or "" where there is none
    notes: Sequence[str] = ()  # about the run as a whole, such as what an exploration covered
    gaps: Mapping[str, Sequence[str]] = field(default_factory=dict)  # an exploration's trials, by why they do not count

    @cached_property
    def outlines(self) -> dict[str, Outline]:
        """By scenario, for those that left a history."""
        found = ((scenario, scenario.folder and read_outline(Path(scenario.folder))) for scenario in self.scenarios)
        return {scenario.name: outline for scenario, outline in found if outline}

    @cached_property
    def grid(self) -> Grid | None:
        return grid_of(self.scenarios, self.outlines)


@dataclass(frozen=True)
class Seen:
    """One cause: its worst finding, as the first scenario showed it, and whatever else it led to."""

    finding: Finding
    others: dict[str, Finding] = field(default_factory=dict)  # one of each further kind
    sightings: dict[str, tuple[ScenarioResult, Finding]] = field(default_factory=dict)  # by scenario

    @property
    def scenarios(self) -> list[ScenarioResult]:
        return [scenario for scenario, _ in self.sightings.values()]


def distinct_problems(scenarios: Sequence[ScenarioResult]) -> list[Seen]:
    """One for each cause, worst first. Notes are not problems."""
    found = [(scenario, finding) for scenario in scenarios for finding in scenario.findings]
    causes: dict[str, Seen] = {}
    for scenario, finding in sorted(found, key=lambda pair: pair[1].severity != "fail"):
        if finding.severity != "note":
            seen = causes.setdefault(finding.code, Seen(finding))
            seen.sightings.setdefault(scenario.name, (scenario, finding))
            if finding.kind != seen.finding.kind:
                seen.others.setdefault(finding.kind, finding)
    return list(causes.values())


def distinct_doubts(scenarios: Sequence[ScenarioResult]) -> list[list[ScenarioResult]]:
    """The inconclusive scenarios, and a failed `clean`, grouped by their reasons, whichever job or task these name."""
    groups: dict[tuple[str, ...], list[ScenarioResult]] = {}
    for scenario in scenarios:
        if scenario.verdict == "inconclusive" or (scenario.verdict == "fail" and scenario.name == "clean"):
            groups.setdefault(tuple(_PARTICULARS.sub("", reason) for reason in scenario.reasons), []).append(scenario)
    return [group for group in groups.values() if group[0].reasons or group[0].hints or telling_output(group[0])]


def kind_of(finding: Finding) -> str:
    return finding.kind + (" (allowed)" if finding.allowed else "")


def telling_output(scenario: ScenarioResult) -> tuple[str, ...]:
    """The worker's last lines, where they may explain a doubt and no finding shows them."""
    return () if scenario.lacks_only_done or any(finding.output for finding in scenario.findings) else scenario.output


def limits(scenarios: Sequence[ScenarioResult]) -> list[str]:
    return list(dict.fromkeys(limit for scenario in scenarios for limit in scenario.limits))


def tally(scenarios: Sequence[ScenarioResult]) -> str:
    counts = Counter[str](scenario.verdict for scenario in scenarios)
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in _TALLY_WORDS.items() if verdict in counts)


def worst_first(scenarios: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    return sorted(scenarios, key=lambda scenario: WORST_FIRST.index(scenario.verdict))


def table_rows(scenarios: Sequence[ScenarioResult]) -> tuple[list[ScenarioResult], list[ScenarioResult]]:
    """The rows to show, and those to fold away. Of an exploration's hundreds, only the worst are worth reading."""
    ordered = worst_first(scenarios)
    if len(ordered) <= _MOST_ROWS:
        return ordered, []
    shown = min(_MOST_ROWS, sum(scenario.verdict in ("fail", "inconclusive") for scenario in ordered))
    return ordered[:shown], ordered[shown:]


def remarks(scenario: ScenarioResult) -> str:
    """For a scenario's row in a table: its findings, and who next got what a stopped task held."""
    if scenario.verdict == "skipped":
        return "; ".join(scenario.reasons)
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in scenario.findings))
    return "; ".join(filter(None, (kinds, *map(_requeue, scenario.requeues[:1]))))


def _requeue(requeue: Requeue) -> str:
    if requeue.next_task is None or requeue.seconds is None:
        return ""
    how = "released" if requeue.released else "expired"
    return f"{how}, to {requeue.next_task} after {format_duration(requeue.seconds)}"
