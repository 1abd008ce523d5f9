"""One scenario's figures, with a column for each testbed file or a row for each set-up."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spotdrill.simulate.decision import SetUp
from spotdrill.simulate.outcome import Backlog, Outcome, ServiceFigures
from spotdrill.simulate.variations import short_names
from spotdrill.spec.values import format_duration

_NOTHING = "-"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def _saving(cost: dict[str, float]) -> str:
    return f"{1 - cost['total'] / cost['all_on_demand']:.1%}" if cost["all_on_demand"] else _NOTHING


def _recovery(figures: ServiceFigures) -> str:
    times = (figures.median_recovery_seconds, figures.longest_recovery_seconds)
    return ", ".join(format_duration(seconds) for seconds in times if seconds is not None) or _NOTHING


_OF_THE_WHOLE: dict[str, Callable[[Outcome], str]] = {
    "verdict": lambda run: run.verdict,
    "cost": lambda run: dollars(run.cost["total"]),
    "all On-Demand": lambda run: dollars(run.cost["all_on_demand"]),
    "saving": lambda run: _saving(run.cost),
    "droughts": lambda run: str(run.droughts),
    "tasks interrupted": lambda run: f"{run.interruptions:,}",
}
_OF_THE_QUEUE: dict[str, Callable[[Backlog], str]] = {
    "largest backlog": lambda queue: f"{queue.largest:,}",
    "longest wait": lambda queue: format_duration(queue.longest_wait_seconds),
    "with no consumer": lambda queue: format_duration(queue.unserved_seconds),
}
_OF_A_SERVICE: dict[str, Callable[[ServiceFigures], str]] = {
    "downtime": lambda service: format_duration(service.downtime_seconds),
    "recovery: median, longest": _recovery,
    "switches to On-Demand": lambda service: str(service.switches),
    "hours: On-Demand, Spot": lambda service: f"{service.on_demand_hours:,.1f}, {service.spot_hours:,.1f}",
    "cost, saving": lambda service: f"{dollars(service.cost['total'])}, {_saving(service.cost)}",
}
SETUP_FIGURES: dict[str, Callable[[SetUp], str]] = {
    "passed": lambda setup: f"{setup.passes} of {setup.runs}",
    "mean cost": lambda setup: dollars(setup.mean_cost),
    "highest cost": lambda setup: dollars(setup.highest_cost),
    "worst wait": lambda setup: _NOTHING if (wait := setup.worst_wait_seconds) is None else format_duration(wait),
    "worst downtime": lambda setup: format_duration(setup.worst_downtime_seconds),
}


def title(outcomes: Sequence[Outcome]) -> str:
    longest = max(run.clock_seconds for run in outcomes)
    return f"{outcomes[0].name}: {format_duration(longest)} from {outcomes[0].start}"


def rows(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    """The first names the files. A row of one cell heads those that follow it."""

    def section(figures: dict[str, Callable[[Any], str]], parts: Sequence[Any]) -> Iterator[list[str]]:
        for label, show in figures.items():
            yield [label, *(_NOTHING if part is None else show(part) for part in parts)]

    yield ["", *(run.file for run in outcomes)]
    yield from section(_OF_THE_WHOLE, outcomes)
    if any(run.backlog for run in outcomes):
        yield from section(_OF_THE_QUEUE, [run.backlog for run in outcomes])
    for service in dict.fromkeys(name for run in outcomes for name in run.services):
        yield [service]
        yield from section(_OF_A_SERVICE, [run.services.get(service) for run in outcomes])


def setup_rows(setups: Sequence[SetUp]) -> Iterator[list[str]]:
    """The first names the columns: what was varied, and then the figures."""
    keys = list(setups[0].settings)
    has_files = not keys or len({setup.file for setup in setups}) > 1
    yield [*["file"] * has_files, *short_names(keys), *SETUP_FIGURES]
    for setup in setups:
        yield [*[setup.file] * has_files, *setup.settings.values(), *(show(setup) for show in SETUP_FIGURES.values())]


def price_notes(outcomes: Sequence[Outcome]) -> list[str]:
    return [f"Prices for {source}." for source in dict.fromkeys(source for run in outcomes for source in run.prices)]


def as_text(table: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*(row for row in table if len(row) > 1), strict=True))
    for label, *cells in table:
        figures = "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=False))
        yield f"  {label:<{first}}{figures}" if cells else label
