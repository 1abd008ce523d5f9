"""The part of the page that needs no script: the verdict, the causes, and the table of scenarios."""

from collections.abc import Sequence
from urllib.parse import urlencode
from xml.etree.ElementTree import Element

from spotdrill.checks.result import ScenarioResult
from spotdrill.report import digest as said
from spotdrill.report.digest import Digest, Seen
from spotdrill.report.html.markup import add
from spotdrill.spec.values import format_duration

_MOST_NAMES = 12


def add_verdict(parent: Element, digest: Digest) -> None:
    header = add(parent, "header")
    title = add(header, "h1")
    _badge(title, digest.verdict)
    add(title, "span", said.tally(digest.scenarios))
    clock = format_duration(sum(it.clock_seconds for it in digest.scenarios))
    add(header, "p.dim", f"spotdrill: {clock} on the clock")
    for note in (*digest.notes, *(f"Not checked: {it}" for it in said.limits(digest.scenarios))):
        add(parent, "p.note", note)


def add_causes(parent: Element, digest: Digest) -> None:
    for seen in said.distinct_problems(digest.scenarios):
        _problem(parent, seen, digest)
    for group in said.distinct_doubts(digest.scenarios):
        first = group[0]
        card = add(parent, f"article.{first.verdict}")
        title = add(card, "h2")
        _badge(title, first.verdict)
        _links(title, group)
        for text in (*first.reasons, *first.hints):
            add(card, "p.note", text)
        _output(card, said.telling_output(first))


def add_scenarios(parent: Element, digest: Digest) -> None:
    add(parent, "h2", "Scenarios")
    shown, others = said.table_rows(digest.scenarios)
    if shown:
        _table(parent, shown)
    if others:
        details = add(parent, "details")
        add(details, "summary", f"{'The rest: ' if shown else ''}{said.tally(others)}")
        _table(details, others)


def _table(parent: Element, scenarios: Sequence[ScenarioResult]) -> None:
    table = add(parent, "table.scenarios")
    head = add(table, "tr")
    for selector, text in (("th", "Verdict"), ("th", "Scenario"), ("th.wide", "Jobs done"), ("th.wide", "Clock")):
        add(head, selector, text)
    add(head, "th", "What happened")
    for scenario in scenarios:
        row = add(table, "tr")
        _badge(add(row, "td"), scenario.verdict)
        _links(add(row, "td"), [scenario])
        add(row, "td.wide", f"{scenario.jobs_done:,} of {scenario.jobs:,}" if scenario.jobs else "")
        add(row, "td.wide", format_duration(scenario.clock_seconds) if scenario.clock_seconds else "")
        add(row, "td", said.remarks(scenario))


def _problem(parent: Element, seen: Seen, digest: Digest) -> None:
    finding, scenario = seen.finding, seen.scenarios[0]
    card = add(parent, f"article.{finding.severity}")
    title = add(card, "h2")
    _badge(title, finding.severity)
    add(title, "span", f"{finding.kind}{' (allowed)' if finding.allowed else ''}: {finding.what}")
    facts = add(card, "dl")

    def fact(name: str, text: str = "") -> Element:
        add(facts, "dt", name)
        return add(facts, "dd", text)

    fact("Cause", f"{finding.cause}.")
    fact("Fix", finding.fix)
    _links(fact("Seen in"), seen.scenarios, (*finding.jobs, *finding.tasks))
    if command := digest.rerun(scenario):
        add(fact("Again"), "code", command)
    if finding.timeline:
        details = add(card, "details")
        add(details, "summary", "Step by step")
        moments = add(details, "table.moments")
        for moment in finding.timeline:
            row = add(moments, "tr")
            add(row, "td", f"{moment.t:.2f}s")
            add(row, "td", moment.text)
    _output(card, finding.output)


def _links(parent: Element, scenarios: Sequence[ScenarioResult], lanes: Sequence[str] = ()) -> None:
    """The first link opens on the first of `lanes`."""
    names = add(parent, "span.names")
    for number, scenario in enumerate(scenarios[:_MOST_NAMES]):
        place = {"scenario": scenario.name} | ({"lane": lanes[0]} if lanes and not number else {})
        add(names, "a", scenario.name, href=f"#{urlencode(place, errors='replace')}").tail = " "
    if len(scenarios) > _MOST_NAMES:
        add(names, "span", f"and {len(scenarios) - _MOST_NAMES} more")


def _output(parent: Element, lines: Sequence[str]) -> None:
    if lines:
        add(parent, "p.dim", "The worker's last output:")
        add(parent, "pre", "\n".join(lines))


def _badge(parent: Element, word: str) -> None:
    add(parent, f"span.badge.{word}", word.upper()).tail = " "
