"""The grid of calls against faults, and all that an exploration left out."""

import itertools
from xml.etree.ElementTree import Element

from spotdrill.report.aims import MOMENTS
from spotdrill.report.coverage import counted
from spotdrill.report.digest import Digest, remarks
from spotdrill.report.grid import Cell, Grid
from spotdrill.report.html.links import Links
from spotdrill.report.html.markup import add, add_badge, add_prose
from spotdrill.report.text import printable

_SIGNS = {"pass": "✓", "fail": "✕", "inconclusive": "?", "skipped": "»", "untried": "○"}
_MEANINGS = {
    "pass": "passed",
    "fail": "failed",
    "inconclusive": "inconclusive",
    "skipped": "skipped",
    "untried": "not tried",
}


def add_tried(parent: Element, digest: Digest, links: Links) -> None:
    if not (digest.grid or digest.gaps):
        return
    add(parent, "h2", "What was tried")
    if digest.grid:
        _GridWriter(digest, links).write(parent, digest.grid)
    for why, names in digest.gaps.items():
        details = add(parent, "details.gaps")
        add(details, "summary", f"Not covered ({why}): {counted(len(names), 'trial')}")
        listed = add(details, "ul")
        for name in names:
            add(listed, "li", name)


class _GridWriter:
    """A cell links to a list of its scenarios, which the style sheet shows only while the address names it."""

    def __init__(self, digest: Digest, links: Links) -> None:
        self._outlines = digest.outlines
        self._links = links
        self._lists = Element("div")
        self._numbers = itertools.count(1)

    def write(self, parent: Element, grid: Grid) -> None:
        add(parent, "p.dim", "Each call that the worker made, against each fault. Choose a cell for its scenarios.")
        table = add(parent, "table.grid")
        head = add(table, "tr")
        add(head, "td")
        for column in grid.columns:
            add(add(head, "th", scope="col"), "span", column)
        for name, cells in grid.rows.items():
            row = add(table, "tr")
            call, slash, target = name.partition("/")
            heading = add(row, "th" if name in MOMENTS else "th.call", call, scope="row")
            add(heading, "wbr").tail = printable(slash + target)
            for column in grid.columns:
                place = add(row, "td")
                if column in cells:
                    self._add_cell(place, cells[column], f"{column}: {name}")
        others = add(parent, "p.others")
        add(others, "span.dim", "Other faults")
        for fault, cell in grid.others.items():
            self._add_cell(add(others, "span", fault), cell, fault)
        legend = add(parent, "p.key")
        for state, meaning in _MEANINGS.items():
            add(add(legend, "span"), f"b.{state}", _SIGNS[state]).tail = f" {meaning}"
        add(legend, "span", "4/6: four of its six scenarios. Blank: the fault does not apply.")
        parent.append(self._lists)

    def _add_cell(self, parent: Element, cell: Cell, title: str) -> None:
        about = f"{title}, {_MEANINGS[cell.state]}"
        if not cell.attempts:
            add(parent, "span.cell.untried", _SIGNS[cell.state], title=about, role="img", aria_label=about)
            return
        anchor = f"tried-{next(self._numbers)}"
        add(parent, f"a.cell.{cell.state}", f"{_SIGNS[cell.state]} {cell.score}", href=f"#{anchor}", title=about)
        section = add(self._lists, "section.attempts", id=anchor)
        add(section, "h3", title)
        for scenario, verdict in cell.worst_first():
            add_badge(line := add(section, "p"), verdict)
            self._links.add(line, scenario)
            happened = remarks(scenario) if verdict == scenario.verdict else "this fault never landed"
            description = self._outlines[scenario.name].description
            add_prose(line, "span.dim", " ".join(filter(None, (description, happened and f"({happened})"))))
