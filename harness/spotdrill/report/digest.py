"""What every report says, whatever its form: the verdict, each distinct problem once, and each doubt once."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spotdrill.checks.result import Finding, Requeue, ScenarioResult, Verdict
from spotdrill.spec.values import format_duration

_MOST_ROWS = 30
_TALLY_WORDS = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed", "skipped": "skipped"}


@dataclass(frozen=True)
class Digest:
    verdict: Verdict
    scenarios: Sequence[ScenarioResult]
    rerun: Callable[[ScenarioResult], str]  # the command to paste, or "" where there is none
    notes: Sequence[str] = ()  # about the run as a whole, such as what an exploration covered


@dataclass(frozen=True)
class Seen:
    """A finding as its first scenario showed it, and all the scenarios that showed its kind and cause."""

    finding: Finding
    scenarios: list[ScenarioResult]


def distinct_problems(scenarios: Sequence[ScenarioResult]) -> list[Seen]:
    """Worst first. Notes are not problems."""
    found = [(scenario, it) for scenario in scenarios for it in scenario.findings if it.severity != "note"]
    seen: dict[tuple[str, str], Seen] = {}
    for scenario, finding in sorted(found, key=lambda pair: pair[1].severity != "fail"):
        seen.setdefault((finding.kind, finding.code), Seen(finding, [])).scenarios.append(scenario)
    return list(seen.values())


def distinct_doubts(scenarios: Sequence[ScenarioResult]) -> list[list[ScenarioResult]]:
    """The inconclusive scenarios, and a failed `clean`, grouped by their reasons."""
    groups: dict[tuple[str, ...], list[ScenarioResult]] = {}
    for it in scenarios:
        if it.verdict == "inconclusive" or (it.verdict == "fail" and it.name == "clean"):
            groups.setdefault(it.reasons, []).append(it)
    return [group for group in groups.values() if group[0].reasons or group[0].hints or telling_output(group[0])]


def telling_output(scenario: ScenarioResult) -> tuple[str, ...]:
    """The worker's last lines, where they may explain a doubt and no finding shows them."""
    return () if scenario.lacks_only_done or any(it.output for it in scenario.findings) else scenario.output


def limits(scenarios: Sequence[ScenarioResult]) -> list[str]:
    return list(dict.fromkeys(limit for scenario in scenarios for limit in scenario.limits))


def tally(scenarios: Sequence[ScenarioResult]) -> str:
    counts = Counter[str](scenario.verdict for scenario in scenarios)
    return ", ".join(f"{counts[verdict]} {word}" for verdict, word in _TALLY_WORDS.items() if verdict in counts)


def worst_first(scenarios: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    return sorted(scenarios, key=lambda it: list(_TALLY_WORDS).index(it.verdict))


def table_rows(scenarios: Sequence[ScenarioResult]) -> tuple[list[ScenarioResult], list[ScenarioResult]]:
    """The rows to show, and those to fold away. Of an exploration's hundreds, only the worst are worth reading."""
    ordered = worst_first(scenarios)
    if len(ordered) <= _MOST_ROWS:
        return ordered, []
    shown = min(_MOST_ROWS, sum(it.verdict in ("fail", "inconclusive") for it in ordered))
    return ordered[:shown], ordered[shown:]


def remarks(scenario: ScenarioResult) -> str:
    """For a scenario's row in a table: its findings, and who next got what a stopped task held."""
    if scenario.verdict == "skipped":
        return "; ".join(scenario.reasons)
    kinds = ", ".join(dict.fromkeys(it.kind for it in scenario.findings))
    return "; ".join(filter(None, (kinds, *map(_requeue, scenario.requeues[:1]))))


def _requeue(requeue: Requeue) -> str:
    if requeue.next_task is None or requeue.seconds is None:
        return ""
    how = "released" if requeue.released else "expired"
    return f"{how}, to {requeue.next_task} after {format_duration(requeue.seconds)}"
