"""A card for each cause and each doubt."""

import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from spotdrill.checks.result import Finding, ScenarioResult
from spotdrill.report import digest as said
from spotdrill.report.digest import Digest, Seen
from spotdrill.report.html.links import Links
from spotdrill.report.html.markup import add, add_badge, add_prose

_NAMES_IN_SIGHT = 8


def add_causes(parent: Element, digest: Digest, links: Links, folder: Path) -> None:
    for seen in said.distinct_problems(digest.scenarios):
        _add_problem(parent, seen, digest, links, folder)
    for group in said.distinct_doubts(digest.scenarios):
        first = group[0]
        card = _add_card(parent, first.verdict, next(iter(first.reasons), first.name), first, None, links)
        for text in (*first.reasons[1:], *first.hints):
            add_prose(card, "p.remark", text)
        _add_names(_add_fact(add(card, "dl"), "Seen in"), [(scenario, None) for scenario in group], links)
        _add_output(card, said.telling_output(first))


def _add_problem(parent: Element, seen: Seen, digest: Digest, links: Links, folder: Path) -> None:
    finding, scenario = seen.finding, seen.scenarios[0]
    card = _add_card(parent, finding.severity, f"{said.kind_of(finding)}: {finding.what}", scenario, finding, links)
    facts = add(card, "dl")
    _add_fact(facts, "Cause", f"{finding.cause}.")
    _add_fact(facts, "Fix", finding.fix)
    for other in seen.others.values():
        _add_fact(facts, "Also", f"{said.kind_of(other)}: {other.what}")
    _add_names(_add_fact(facts, "Seen in"), list(seen.sightings.values()), links)
    if scenario.folder and digest.rerun(scenario):
        _add_replay(_add_fact(facts, "Again"), scenario, digest, folder)
    if finding.timeline:
        details = add(card, "details")
        add(details, "summary", "Step by step")
        steps = add(details, "table.steps")
        for moment in finding.timeline:
            row = add(steps, "tr")
            links.add(add(row, "td"), scenario, finding, f"{moment.t:.2f}s", moment.event + 1)
            add_prose(row, "td", moment.text)
    _add_output(card, finding.output, is_open=finding.severity == "fail")


def _add_card(
    parent: Element, tone: str, title: str, scenario: ScenarioResult, finding: Finding | None, links: Links
) -> Element:
    card = add(parent, f"article.{tone}")
    header = add(card, "header")
    add_badge(heading := add(header, "h2"), tone)
    add_prose(heading, "span", title)
    if links.can_open(scenario):
        links.add(header, scenario, finding, "Open the trace").set("class", "control")
    return card


def _add_fact(facts: Element, name: str, text: str = "") -> Element:
    add(facts, "dt", name)
    return add_prose(facts, "dd", text)


def _add_replay(parent: Element, scenario: ScenarioResult, digest: Digest, folder: Path) -> None:
    """The path is absolute, so that the command works anywhere. If the results move, the script adds their new one."""
    saved, out = Path(os.path.abspath(scenario.folder)), os.path.abspath(folder)
    command = add(parent, "code.command", digest.rerun(replace(scenario, folder=str(saved))))
    if saved.is_relative_to(out):
        command.attrib |= {"data-out": out, "data-scenario": str(saved.relative_to(out))}


def _add_names(parent: Element, sightings: Sequence[tuple[ScenarioResult, Finding | None]], links: Links) -> None:
    parent.set("class", "names")
    for number, (scenario, finding) in enumerate(sightings):
        if number == _NAMES_IN_SIGHT:
            parent = add(parent, "details")
            add(parent, "summary", f"{len(sightings) - number} more")
        links.add(parent, scenario, finding)


def _add_output(parent: Element, lines: Sequence[str], is_open: bool = True) -> None:
    if lines:
        details = add(parent, "details", **({"open": ""} if is_open else {}))
        add(details, "summary", "The worker's last output")
        add(details, "pre", "\n".join(lines))
