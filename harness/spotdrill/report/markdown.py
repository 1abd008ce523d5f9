"""`summary.md`, and the same as a GitHub job summary."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import TestbedError
from spotdrill.report import digest as said
from spotdrill.report.digest import Digest, Seen
from spotdrill.report.grid import Cell, Grid
from spotdrill.report.text import printable
from spotdrill.spec.values import format_duration

_ICONS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️", "warn": "⚠️", "skipped": "⏭️"}
_MOST_BYTES = 900_000  # GitHub drops a step's whole summary if it passes 1 MiB
_MOST_NAMES = 12
_WIDTH = 100
_BACKTICKS = re.compile("`+")


def markdown(digest: Digest) -> str:
    blocks, size = [], 0
    for block in _blocks(digest):
        if (size := size + len(block.encode()) + 2) > _MOST_BYTES:
            blocks.append("The rest is in `report.html`.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def add_to_step_summary(digest: Digest) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"\n{markdown(digest)}")
        except OSError as error:
            raise TestbedError(
                f"GITHUB_STEP_SUMMARY names {path}, which cannot be written: {error.strerror}."
            ) from None


def _blocks(digest: Digest) -> Iterator[str]:
    """Whatever may hold a user's text is code, the one place where GitHub makes no link, mention or emoji of it."""
    scenarios = digest.scenarios
    yield f"## {_ICONS[digest.verdict]} spotdrill: {digest.verdict.upper()} ({said.tally(scenarios)})"
    if notes := [*digest.notes, *(f"Not checked: {limit}" for limit in said.limits(scenarios))]:
        yield _fenced(notes)
    for seen in said.distinct_problems(scenarios):
        yield from _problem(seen, digest)
    for first, *others in said.distinct_doubts(scenarios):
        more = f" and {len(others)} more" if others else ""
        yield f"### {_ICONS[first.verdict]} {first.verdict}: {_code(first.name)}{more}"
        if texts := (*first.reasons, *first.hints):
            yield _fenced(texts)
        yield from _output(said.telling_output(first))
    if digest.grid:
        yield from _grid(digest.grid)
    for why, names in digest.gaps.items():
        yield f"Not covered ({why}):\n\n{_fenced(textwrap.wrap(', '.join(names), _WIDTH, break_on_hyphens=False))}"
    shown, others = said.table_rows(scenarios)
    if shown:
        yield "\n".join(["| Verdict | Scenario | Clock | What happened |", "|---|---|--:|---|", *map(_row, shown)])
    if others:
        yield f"Listed only in `report.html`: {said.tally(others)}."


def _grid(grid: Grid) -> Iterator[str]:
    def told(cell: Cell | None) -> str:
        return "" if cell is None else f"{_ICONS[cell.state]} {cell.score}" if cell.attempts else "not tried"

    columns = grid.columns
    rows = (_cells([_code(name), *(told(row.get(column)) for column in columns)]) for name, row in grid.rows.items())
    yield "### What was tried"
    yield "\n".join([_cells(["At", *columns]), "|---|" + ":-:|" * len(columns), *rows])
    yield "Other faults: " + ", ".join(f"{fault} {told(cell)}" for fault, cell in grid.others.items()) + "."


def _row(scenario: ScenarioResult) -> str:
    verdict, clock = f"{_ICONS[scenario.verdict]} {scenario.verdict}", format_duration(scenario.clock_seconds)
    return _cells([verdict, _code(scenario.name), clock, _code(said.remarks(scenario))])


def _cells(cells: Sequence[str]) -> str:
    """A bar ends a cell even inside code, and renderers disagree on how to escape one there."""
    return f"| {' | '.join(cell.replace('|', '¦') for cell in cells)} |"


def _problem(seen: Seen, digest: Digest) -> Iterator[str]:
    finding, extra = seen.finding, len(seen.scenarios) - _MOST_NAMES
    yield f"### {_ICONS[finding.severity]} {said.kind_of(finding)}"
    names = ", ".join(map(_code, list(seen.sightings)[:_MOST_NAMES])) + (f" and {extra} more" if extra > 0 else "")
    facts = [("What", _code(finding.what)), ("Cause", _code(finding.cause)), ("Fix", _code(finding.fix))]
    facts += (("Also", _code(f"{said.kind_of(other)}: {other.what}")) for other in seen.others.values())
    yield "\n".join(f"- **{name}:** {text}" for name, text in (*facts, ("Seen in", names)))
    if finding.severity == "fail":
        if finding.timeline:
            yield _fenced([f"{moment.t:8.2f}s  {moment.text}" for moment in finding.timeline])
        yield from _output(finding.output)
        if command := digest.rerun(seen.scenarios[0]):
            yield f"Again:\n\n{_fenced([command])}"


def _output(lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"The worker's last output:\n\n{_fenced(lines)}"


def _code(text: str) -> str:
    fence = _longer_than_any_in(text, 1)
    return f"{fence} {printable(text).replace(chr(10), ' ')} {fence}" if text else ""


def _fenced(lines: Sequence[str]) -> str:
    text = printable("\n".join(lines))
    fence = _longer_than_any_in(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
