"""Verdicts for a terminal."""

import os
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import click

from spotdrill.checks.result import Finding, Requeue, ScenarioResult, overall
from spotdrill.report.text import printable
from spotdrill.spec.values import format_duration

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "warn": "yellow"}
_WIDTH = 100


def say(line: str = "") -> None:
    """click drops the colours when the output is not a terminal."""
    click.echo(line, color=False if os.environ.get("NO_COLOR") else None)


def headline(scenario: ScenarioResult, width: int = 22) -> str:
    kinds = dict.fromkeys(it.kind for it in scenario.findings)
    notes = (
        [", ".join(kinds), *map(_requeue, scenario.requeues[:1])] if scenario.verdict != "skipped" else scenario.reasons
    )
    times = (
        ""
        if scenario.verdict == "skipped"
        else f"{format_duration(scenario.clock_seconds):>7} in {scenario.wall_seconds:4.1f}s"
    )
    parts = (f"{printable(scenario.name):<{width}}", times, printable("; ".join(filter(None, notes))))
    return f"{_label(scenario.verdict, 12)}  {'  '.join(filter(None, parts))}".rstrip()


def explanation(scenarios: Sequence[ScenarioResult], rerun: Callable[[ScenarioResult], str]) -> Iterator[str]:
    """Each distinct problem once, worst first, with the scenarios that showed it."""
    seen: dict[tuple[str, str], list[tuple[ScenarioResult, Finding]]] = {}
    for scenario in scenarios:
        for finding in scenario.findings:
            if finding.severity != "note":
                seen.setdefault((finding.kind, finding.code), []).append((scenario, finding))
    for found in sorted(seen.values(), key=lambda found: found[0][1].severity != "fail"):
        scenario, finding = found[0]
        yield ""
        yield from _finding(finding, [it.name for it, _ in found], with_timeline=finding.severity == "fail")
        if finding.severity == "fail":
            yield f"  Again: {printable(rerun(scenario))}"
    yield from _doubts(scenarios)
    for limit in dict.fromkeys(limit for scenario in scenarios for limit in scenario.limits):
        yield ""
        yield from _wrapped("Not checked: ", limit)


def summary(scenarios: Sequence[ScenarioResult], seconds: float | None = None) -> str:
    counts = Counter[str](scenario.verdict for scenario in scenarios)
    words = {"fail": "failed", "inconclusive": "inconclusive", "pass": "passed", "skipped": "skipped"}
    tally = ", ".join(f"{counts[verdict]} {word}" for verdict, word in words.items() if verdict in counts)
    clock = format_duration(sum(scenario.clock_seconds for scenario in scenarios))
    took = f" {clock} on the clock took {seconds:.1f}s." if seconds is not None else ""
    return f"{_label(overall(it.verdict for it in scenarios))}: {tally}.{took}"


def plain_details(scenario: ScenarioResult) -> str:
    lines = [line for it in scenario.findings for line in _finding(it, [scenario.name], it.severity == "fail")]
    return click.unstyle("\n".join([*lines, *_doubts([scenario])])).strip("\n")


def _finding(finding: Finding, scenarios: list[str], with_timeline: bool) -> Iterator[str]:
    allowed = " (allowed)" if finding.allowed else ""
    yield f"{_label(finding.severity)} {click.style(finding.kind, bold=True)}{allowed}: {printable(finding.what)}"
    yield from _wrapped("  Cause: ", f"{finding.cause}.")
    yield from _wrapped("  Fix:   ", finding.fix)
    yield from _wrapped("  Seen:  ", ", ".join(scenarios))
    for moment in finding.timeline if with_timeline else ():
        yield f"    {moment.t:8.2f}s  {printable(moment.text)}"
    yield from _output(finding.output)


def _doubts(scenarios: Sequence[ScenarioResult]) -> Iterator[str]:
    doubted = [it for it in scenarios if it.verdict == "inconclusive" or (it.verdict == "fail" and it.name == "clean")]
    groups: dict[tuple[str, ...], list[ScenarioResult]] = {}
    for scenario in doubted:
        groups.setdefault(scenario.reasons, []).append(scenario)
    for reasons, (first, *others) in groups.items():
        shows_output = not first.lacks_only_done and not any(finding.output for finding in first.findings)
        if not (reasons or first.hints or (shows_output and first.output)):
            continue
        yield ""
        yield f"{_label(first.verdict)} {printable(first.name)}" + (f" and {len(others)} more" if others else "")
        for text in (*reasons, *first.hints):
            yield from (f"  {printable(line)}" for line in text.splitlines())
        yield from _output(first.output if shows_output else ())


def _output(lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield "  The worker's last output:"
        yield from (f"    | {printable(line)}" for line in lines)


def _requeue(requeue: Requeue) -> str:
    if requeue.next_task is None or requeue.seconds is None:
        return ""
    how = "released" if requeue.released else "expired"
    return f"{how}, to {requeue.next_task} after {format_duration(requeue.seconds)}"


def _wrapped(lead: str, text: str) -> list[str]:
    indent = " " * len(lead)
    return textwrap.wrap(printable(text), _WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)


def _label(word: str, width: int = 0) -> str:
    return click.style(word.upper().ljust(width), fg=_COLOURS.get(word), bold=True, dim=word not in _COLOURS)
