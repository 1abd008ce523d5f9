"""The part of the page that needs no script: the verdict, the causes, what was tried, and the scenarios."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

from spotdrill.checks.result import ScenarioResult
from spotdrill.report import digest as said
from spotdrill.report.digest import Digest
from spotdrill.report.html.causes import add_causes
from spotdrill.report.html.links import Links
from spotdrill.report.html.markup import add, add_badge, add_facts, add_prose
from spotdrill.report.html.tried import add_tried
from spotdrill.report.manifest import manifest_above
from spotdrill.report.outline import Outline
from spotdrill.spec.values import format_duration


def add_overview(body: Element, digest: Digest, seed: int, folder: Path, traced: Collection[str]) -> None:
    main, links = add(body, "main", id="overview"), Links(traced)
    title = add(main, "h1")
    add_badge(title, digest.verdict)
    add(title, "span", said.tally(digest.scenarios))
    add_facts(main, _facts(digest, seed))
    add_causes(main, digest, links, folder)
    for note in (*digest.notes, *(f"Not checked: {limit}" for limit in said.limits(digest.scenarios))):
        add_prose(main, "p.remark", note)
    add_tried(main, digest, links)
    add(main, "h2", "Scenarios")
    add(add(main, "noscript"), "p.dim", "A scenario's trace needs JavaScript.")
    shown, others = said.table_rows(digest.scenarios)
    if shown:
        _add_table(main, shown, digest, links)
    if others:
        details = add(main, "details")
        add(details, "summary", f"{'The rest: ' if shown else ''}{said.tally(others)}")
        _add_table(details, others, digest, links)


def _facts(digest: Digest, seed: int) -> dict[str, str]:
    """Shards that were merged may differ, so each fact has all its values."""
    beginnings = [outline.began for outline in digest.outlines.values()]
    folders = {Path(scenario.folder).parent: Path(scenario.folder) for scenario in digest.scenarios if scenario.folder}
    manifests = list(filter(None, map(manifest_above, folders.values())))
    files = [manifest.file for manifest in manifests if manifest.file]
    dates = [manifest.date for manifest in manifests if manifest.date]
    dates = dates or [began.epoch for began in beginnings if not began.scenario.get("start")]
    facts = {
        "Testbed": files or [str(began.testbed.get("folder", "")) for began in beginnings],
        "Date": [f"{datetime.fromtimestamp(min(dates), UTC):%Y-%m-%d %H:%M} UTC"] if dates else [],
        "Seed": [str(manifest.seed) for manifest in manifests] or [str(seed)],
        "spotdrill": [began.spotdrill for began in beginnings],
        "Runtime": [began.runtime for began in beginnings],
        "Backend": [began.backend for began in beginnings],
        "On the clock": [format_duration(sum(scenario.clock_seconds for scenario in digest.scenarios))],
    }
    return {name: ", ".join(dict.fromkeys(values)) for name, values in facts.items()}


def _add_table(parent: Element, scenarios: Sequence[ScenarioResult], digest: Digest, links: Links) -> None:
    table = add(parent, "table.ruled.scenarios")
    head = add(table, "tr.wide")
    for selector, text in (("th", "Verdict"), ("th", "Scenario"), ("th.wide", "Jobs"), ("th.wide", "Clock")):
        add(head, selector, text)
    add(head, "th", "What happened")
    for scenario in scenarios:
        row, outline = add(table, "tr"), digest.outlines.get(scenario.name)
        add_badge(add(row, "td"), scenario.verdict)
        links.add(name := add(row, "td"), scenario)
        if outline and outline.description:
            add_prose(name, "div.dim", outline.description)
        add(row, "td.wide", _jobs(scenario, outline))
        add(
            row, "td.wide", format_duration(scenario.clock_seconds) if scenario.verdict != "skipped" and outline else ""
        )
        add_prose(row, "td", said.remarks(scenario))


def _jobs(scenario: ScenarioResult, outline: Outline | None) -> str:
    """Without `done`, nobody knows how many were done."""
    if not scenario.jobs:
        return ""
    has_done = outline and outline.has_done
    return f"{scenario.jobs_done:,} of {scenario.jobs:,} done" if has_done else f"{scenario.jobs:,} sent"
