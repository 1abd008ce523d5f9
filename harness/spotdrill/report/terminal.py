"""Verdicts for a terminal."""

import itertools
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from spotdrill.checks.result import Finding, Moment, ScenarioResult, overall
from spotdrill.history.event import some
from spotdrill.report.digest import (
    Digest,
    distinct_doubts,
    distinct_problems,
    kind_of,
    limits,
    remarks,
    tally,
    telling_output,
)
from spotdrill.report.grid import Cell, Grid
from spotdrill.report.text import printable
from spotdrill.spec.values import format_duration

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "warn": "yellow"}
_WIDTH = 100
_TOLD_IN_FULL = 3  # causes. Those after them leave their steps to the page
_LINES_OF_A_WARNING = 3


def say(line: str = "") -> None:
    """click drops the colours when the output is not a terminal."""
    click.echo(line, color=False if os.environ.get("NO_COLOR") else None)


def headline(scenario: ScenarioResult, width: int = 22) -> str:
    times = f"{format_duration(scenario.clock_seconds):>7} in {scenario.wall_seconds:4.1f}s"
    notes = printable("; ".join(filter(None, (_rate(scenario), remarks(scenario)))))
    has_run = scenario.verdict != "skipped" and scenario.wall_seconds
    parts = (f"{printable(scenario.name):<{width}}", times if has_run else "", notes)
    return f"{_label(scenario.verdict, 12)}  {'  '.join(filter(None, parts))}".rstrip()


def explanation(scenarios: Sequence[ScenarioResult], rerun: Callable[[ScenarioResult], str]) -> Iterator[str]:
    """One entry for each cause, worst first, with the scenarios that showed it."""
    for number, seen in enumerate(distinct_problems(scenarios)):
        yield ""
        yield from _finding(seen.finding)
        for other in seen.others.values():
            yield from _wrapped("  Also:  ", f"{kind_of(other)}: {other.what}")
        yield from _wrapped("  Seen:  ", some(list(seen.sightings)))
        if seen.finding.severity != "fail":
            yield from _output(seen.finding.output, _LINES_OF_A_WARNING)
            continue
        is_in_full = number < _TOLD_IN_FULL or not seen.finding.timeline
        yield from _steps(seen.finding.timeline) if is_in_full else ["  Steps: in report.html"]
        yield from _output(seen.finding.output)
        yield from _again(rerun(seen.scenarios[0]))
    yield from _doubts(scenarios)
    for limit in limits(scenarios):
        yield ""
        yield from _wrapped("Not checked: ", limit)


def summary(scenarios: Sequence[ScenarioResult], seconds: float | None = None) -> str:
    clock = format_duration(sum(scenario.clock_seconds * scenario.runs for scenario in scenarios))
    took = f" {clock} on the clock took {seconds:.1f}s." if seconds is not None else ""
    return f"{_label(overall(scenario.verdict for scenario in scenarios))}: {tally(scenarios)}.{took}"


def conclusion(digest: Digest, seconds: float | None, folder: Path | None) -> Iterator[str]:
    """All that a command says once its scenarios are over."""
    yield from explanation(digest.scenarios, digest.rerun)
    if digest.verdict == "pass" and digest.grid:
        yield ""
        yield from _grid(digest.grid)
    notes = [*digest.notes, *(f"Not covered ({why}): {some(names)}." for why, names in digest.gaps.items())]
    if digest.gaps and folder:
        notes.append("report.html lists all that was not covered.")
    if notes:
        yield ""
    for note in notes:
        yield from textwrap.wrap(
            printable(note), _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
    yield ""
    yield summary(digest.scenarios, seconds) + (f" Results are in {printable(str(folder))}." if folder else "")


def plain_details(scenario: ScenarioResult, rerun: Callable[[ScenarioResult], str]) -> str:
    lines = [_rate(scenario)]
    for finding in scenario.findings:
        steps = _steps(finding.timeline if finding.severity == "fail" else ())
        lines += (*_finding(finding), *steps, *_output(finding.output))
    again = _again(rerun(scenario)) if scenario.verdict == "fail" else ()
    return click.unstyle("\n".join([*lines, *_doubts([scenario]), *again])).strip("\n")


def _grid(grid: Grid) -> Iterator[str]:
    """Only under a pass, where a cell needs no more than its count."""

    def told(cell: Cell | None) -> str:
        return "" if cell is None else cell.score if cell.state == "pass" else "skipped" if cell.attempts else "-"

    columns = grid.columns
    rows = {"Scenarios passed (-: not tried)": columns}
    rows |= {f"  {printable(name)}": [told(row.get(column)) for column in columns] for name, row in grid.rows.items()}
    width = max(map(len, rows))
    for name, cells in rows.items():
        yield "  ".join([name.ljust(width), *map(str.rjust, cells, map(len, columns))]).rstrip()
    yield "  Other faults: " + ", ".join(f"{fault} {told(cell)}" for fault, cell in grid.others.items())


def _rate(scenario: ScenarioResult) -> str:
    return "" if scenario.failed_runs is None else f"failed {scenario.failed_runs} of {scenario.runs}"


def _again(command: str) -> list[str]:
    return [f"  Again: {printable(command)}"] if command else []


def _finding(finding: Finding) -> Iterator[str]:
    yield f"{_label(finding.severity)} {click.style(kind_of(finding), bold=True)}: {printable(finding.what)}"
    yield from _wrapped("  Cause: ", f"{finding.cause}.")
    yield from _wrapped("  Fix:   ", finding.fix)


def _steps(timeline: Sequence[Moment]) -> Iterator[str]:
    """Steps that repeat, such as heartbeats, get one line."""
    for text, alike in itertools.groupby(timeline, key=lambda moment: moment.text):
        first, *repeats = alike
        again = f" (and {len(repeats)} more, until {repeats[-1].t:.2f}s)" if repeats else ""
        yield f"    {first.t:8.2f}s  {printable(text)}{again}"


def _doubts(scenarios: Sequence[ScenarioResult]) -> Iterator[str]:
    for first, *others in distinct_doubts(scenarios):
        yield ""
        yield f"{_label(first.verdict)} {printable(first.name)}" + (f" and {len(others)} more" if others else "")
        for text in (*first.reasons, *first.hints):
            yield from (f"  {printable(line)}" for line in text.splitlines())
        yield from _output(telling_output(first))


def _output(lines: Sequence[str], most: int = sys.maxsize) -> Iterator[str]:
    if lines:
        yield "  The worker's last output" + (" (report.html has more):" if len(lines) > most else ":")
        yield from (f"    | {printable(line)}" for line in lines[-most:])


def _wrapped(lead: str, text: str) -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)


def _label(word: str, width: int = 0) -> str:
    return click.style(word.upper().ljust(width), fg=_COLOURS.get(word), bold=True, dim=word not in _COLOURS)
