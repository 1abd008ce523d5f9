"""`simulation.html`: each scenario's table, and a chart of cost, downtime and where the tasks ran."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, tostring

from spotdrill.history.ecs_events import TaskChanged
from spotdrill.history.event import Event
from spotdrill.report.html.markup import add
from spotdrill.simulate import table
from spotdrill.simulate.outcome import Outcome
from spotdrill.spec.values import format_duration

Strips = dict[str, list[str]]  # for each service, its worst state in each slice of the time

_SLICES = 300
_STATES = {"spot": "all on Spot", "mixed": "on both", "on-demand": "all On-Demand", "down": "no task"}  # worst last
_LABEL, _PLOT, _ROW = 230, 600, 24
_STYLE = """
:root { color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif; }
body { max-width: 1000px; margin: 0 auto; padding: 16px 20px 48px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 12px; text-align: right; border-bottom: 1px solid #8884; }
th:first-child, td:first-child { text-align: left; }
svg { width: 100%; fill: currentColor; font-size: 13px; shape-rendering: crispEdges; }
.heading { font-weight: 600; }
.spot { fill: #4c9be8; } .mixed { fill: #9a7bd8; } .on-demand { fill: #eda63a; } .down { fill: #d93644; }
.unspent { fill: #8883; }
"""


def strips_of(events: Sequence[Event]) -> Strips:
    """The worst state wins a slice, so that five minutes of downtime still show in half a year."""
    end, order = events[-1].t or 1, list(_STATES)
    running: dict[str, str] = {}
    counts = Counter[tuple[str, str]]()
    changes: dict[str, dict[float, str]] = {}
    for event in events:
        if isinstance(event, TaskChanged):
            if event.last_status == "RUNNING" and event.task not in running:
                running[event.task] = event.provider
                counts[event.service, event.provider] += 1
            elif event.last_status == "DEPROVISIONING" and event.task in running:
                counts[event.service, running.pop(event.task)] -= 1
            spot, on_demand = counts[event.service, "FARGATE_SPOT"], counts[event.service, "FARGATE"]
            state = "mixed" if spot and on_demand else "spot" if spot else "on-demand" if on_demand else "down"
            changes.setdefault(event.service, {})[event.t] = state
    strips = {service: ["spot"] * _SLICES for service in changes}
    for service, states in changes.items():
        for (start, state), (stop, _) in itertools.pairwise([*states.items(), (end, "")]):
            for at in range(int(start / end * _SLICES), min(int(stop / end * _SLICES) + 1, _SLICES)):
                strips[service][at] = max(strips[service][at], state, key=order.index)
    return strips


def page(scenarios: Sequence[Sequence[tuple[Outcome, Strips]]], seed: int) -> bytes:
    root = Element("html", lang="en")
    head = add(root, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", "Simulation (spotdrill)")
    add(head, "style").text = _STYLE
    body = add(root, "body")
    add(body, "h1", f"Simulation, seed {seed}")
    for compared in scenarios:
        outcomes = [outcome for outcome, _ in compared]
        add(body, "h2", table.title(outcomes))
        _Chart(add(body, "svg", role="img", aria_label="Cost, downtime and where tasks ran")).draw(compared)
        grid = add(body, "table")
        for number, cells in enumerate(table.rows(outcomes)):
            row = add(grid, "tr")
            for cell in cells:
                add(row, "th" if number == 0 or len(cells) == 1 else "td", cell)
        for note in (*table.price_notes(outcomes), *_problems(outcomes)):
            add(body, "p", note)
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n".encode(errors="replace")


def _problems(outcomes: Sequence[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        yield from (f"{outcome.file}: {it.kind}: {it.what}." for it in outcome.findings)
        yield from (f"{outcome.file}: {reason}" for reason in outcome.reasons)


class _Chart:
    def __init__(self, svg: Element) -> None:
        self._svg = svg
        self._y = 0

    def draw(self, compared: Sequence[tuple[Outcome, Strips]]) -> None:
        outcomes = [outcome for outcome, _ in compared]
        self._row("Cost, against the same hours all On-Demand", "text.heading")
        dearest = max(max(it.cost.values()) for it in outcomes) or 1
        for it in outcomes:
            self._row(it.file)
            self._bar("unspent", 0, it.cost["all_on_demand"] / dearest)
            self._bar("spot", 0, it.cost["total"] / dearest)
            self._note(f"{table.dollars(it.cost['total'])} of {table.dollars(it.cost['all_on_demand'])}")
        self._row("Downtime of the service that had most", "text.heading")
        downtimes = [max(service.downtime_seconds for service in it.services.values()) for it in outcomes]
        for it, seconds in zip(outcomes, downtimes, strict=True):
            self._row(it.file)
            self._bar("down", 0, seconds / (max(downtimes) or 1))
            self._note(format_duration(seconds))
        for outcome, strips in compared:
            self._row(f"Where the tasks of {outcome.file} ran, from start to end", "text.heading")
            for service, states in strips.items():
                self._row(service)
                for state, run in itertools.groupby(enumerate(states), key=lambda entry: entry[1]):
                    slices = [at for at, _ in run]
                    self._bar(state, slices[0] / _SLICES, len(slices) / _SLICES)
        self._row("")
        for number, (state, meaning) in enumerate(_STATES.items()):
            self._bar(state, number / 4, 0.025)
            self._note(meaning, number / 4 + 0.025)
        self._svg.set("viewBox", f"0 0 {_LABEL + _PLOT + 170} {self._y + _ROW}")

    def _row(self, label: str, selector: str = "text") -> None:
        self._y += _ROW + (10 if selector != "text" else 0)
        shown = label if selector != "text" or len(label) <= 32 else f"…{label[-31:]}"
        add(self._svg, selector, shown, x="0", y=str(self._y))

    def _bar(self, kind: str, start: float, share: float) -> None:
        place = {"x": f"{_LABEL + start * _PLOT:.1f}", "y": str(self._y - 14), "width": f"{share * _PLOT:.1f}"}
        add(self._svg, f"rect.{kind}", height="18", **place)

    def _note(self, text: str, after: float = 1) -> None:
        add(self._svg, "text", text, x=f"{_LABEL + after * _PLOT + 8:.1f}", y=str(self._y))
