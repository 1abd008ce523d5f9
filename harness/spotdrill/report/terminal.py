"""Verdicts for a terminal."""

import os
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click

from spotdrill.checks.result import Finding, ScenarioResult, overall
from spotdrill.report.coverage import some
from spotdrill.report.digest import Digest, distinct_doubts, distinct_problems, limits, remarks, tally, telling_output
from spotdrill.report.text import printable
from spotdrill.spec.values import format_duration

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "warn": "yellow"}
_WIDTH = 100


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
    """Each distinct problem once, worst first, with the scenarios that showed it."""
    for seen in distinct_problems(scenarios):
        yield ""
        yield from _finding(seen.finding, [it.name for it in seen.scenarios])
        if seen.finding.severity == "fail":
            yield from _again(rerun(seen.scenarios[0]))
    yield from _doubts(scenarios)
    for limit in limits(scenarios):
        yield ""
        yield from _wrapped("Not checked: ", limit)


def summary(scenarios: Sequence[ScenarioResult], seconds: float | None = None) -> str:
    clock = format_duration(sum(scenario.clock_seconds * scenario.runs for scenario in scenarios))
    took = f" {clock} on the clock took {seconds:.1f}s." if seconds is not None else ""
    return f"{_label(overall(it.verdict for it in scenarios))}: {tally(scenarios)}.{took}"


def conclusion(digest: Digest, seconds: float | None, folder: Path | None) -> Iterator[str]:
    """All that a command says once its scenarios are over."""
    yield from explanation(digest.scenarios, digest.rerun)
    if digest.notes:
        yield ""
    for note in digest.notes:
        yield from textwrap.wrap(
            printable(note), _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
    yield ""
    yield summary(digest.scenarios, seconds) + (f" Results are in {printable(str(folder))}." if folder else "")


def plain_details(scenario: ScenarioResult, rerun: Callable[[ScenarioResult], str]) -> str:
    lines = [_rate(scenario), *(line for it in scenario.findings for line in _finding(it, [scenario.name]))]
    again = _again(rerun(scenario)) if scenario.verdict == "fail" else ()
    return click.unstyle("\n".join([*lines, *_doubts([scenario]), *again])).strip("\n")


def _rate(scenario: ScenarioResult) -> str:
    return "" if scenario.failed_runs is None else f"failed {scenario.failed_runs} of {scenario.runs}"


def _again(command: str) -> list[str]:
    return [f"  Again: {printable(command)}"] if command else []


def _finding(finding: Finding, scenarios: list[str]) -> Iterator[str]:
    allowed = " (allowed)" if finding.allowed else ""
    yield f"{_label(finding.severity)} {click.style(finding.kind, bold=True)}{allowed}: {printable(finding.what)}"
    yield from _wrapped("  Cause: ", f"{finding.cause}.")
    yield from _wrapped("  Fix:   ", finding.fix)
    yield from _wrapped("  Seen:  ", some(scenarios))
    for moment in finding.timeline if finding.severity == "fail" else ():
        yield f"    {moment.t:8.2f}s  {printable(moment.text)}"
    yield from _output(finding.output)


def _doubts(scenarios: Sequence[ScenarioResult]) -> Iterator[str]:
    for first, *others in distinct_doubts(scenarios):
        yield ""
        yield f"{_label(first.verdict)} {printable(first.name)}" + (f" and {len(others)} more" if others else "")
        for text in (*first.reasons, *first.hints):
            yield from (f"  {printable(line)}" for line in text.splitlines())
        yield from _output(telling_output(first))


def _output(lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield "  The worker's last output:"
        yield from (f"    | {printable(line)}" for line in lines)


def _wrapped(lead: str, text: str) -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)


def _label(word: str, width: int = 0) -> str:
    return click.style(word.upper().ljust(width), fg=_COLOURS.get(word), bold=True, dim=word not in _COLOURS)
