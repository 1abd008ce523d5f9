"""What a verdict covers: the worker's calls against the faults, and what came of each pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spotdrill.checks.result import ScenarioResult, Verdict
from spotdrill.report.aims import DELETE, ERRORS, MOMENTS, PARTIAL, RECEIVE, STARTING, STOPS, WORKING, Aims
from spotdrill.report.outline import Outline

WORST_FIRST = ("fail", "inconclusive", "pass", "skipped")

_COLUMNS = (*STOPS, *ERRORS)
_OTHER_FAULTS = ("deploy", "drought", "redeliver", "poison")  # which the standard suite tries


class Attempt(NamedTuple):
    scenario: ScenarioResult
    verdict: Verdict  # `skipped` too where the scenario ran and this fault never landed


@dataclass
class Cell:
    attempts: dict[str, Attempt] = field(default_factory=dict)  # by scenario

    def worst_first(self) -> list[Attempt]:
        return sorted(self.attempts.values(), key=lambda attempt: WORST_FIRST.index(attempt.verdict))

    @property
    def state(self) -> Verdict | Literal["untried"]:
        return self.worst_first()[0].verdict if self.attempts else "untried"

    @property
    def score(self) -> str:
        """How many of its scenarios ended as the cell did, such as `2` or `1/3`."""
        alike = sum(attempt.verdict == self.state for attempt in self.attempts.values())
        return str(alike) if alike == len(self.attempts) else f"{alike}/{len(self.attempts)}"


@dataclass
class Grid:
    rows: dict[str, dict[str, Cell]]  # a column is missing where its fault cannot happen
    others: dict[str, Cell]  # by fault, for those that aim at no call

    @property
    def columns(self) -> list[str]:
        return [column for column in _COLUMNS if any(column in row for row in self.rows.values())]


def grid_of(scenarios: Sequence[ScenarioResult], outlines: Mapping[str, Outline]) -> Grid | None:
    """None unless some scenario aimed at a call or a job, as none does in a test of a fleet."""
    calls: dict[str, bool] = {}
    for outline in outlines.values():
        calls |= {call: is_batch or calls.get(call, False) for call, is_batch in outline.calls.items()}
    aims = Aims(calls, {call for outline in outlines.values() for call in outline.writes})
    # Every worker has these, though its history may name no call.
    names = [STARTING, aims.row_for(RECEIVE), WORKING, *calls, aims.row_for(DELETE)]
    grid = Grid({name: _row(name, calls) for name in names}, {fault: Cell() for fault in _OTHER_FAULTS})
    for scenario in (scenario for scenario in scenarios if scenario.name in outlines):
        outline = outlines[scenario.name]
        for step, aim in aims.of_scenario(outline.steps):
            row = grid.rows.setdefault(aim.row, _row(aim.row, calls)) if aim.row else grid.others
            has_landed = step in outline.landed or outline.steps[step].do.send
            attempt = Attempt(scenario, scenario.verdict if has_landed else "skipped")
            row.setdefault(aim.column, Cell()).attempts.setdefault(scenario.name, attempt)
    return grid if any(cell.attempts for row in grid.rows.values() for cell in row.values()) else None


def _row(name: str, calls: Mapping[str, bool]) -> dict[str, Cell]:
    columns = STOPS if name in MOMENTS else _COLUMNS
    return {column: Cell() for column in columns if column != PARTIAL or calls.get(name)}
