"""One scenario's figures, with a column for each testbed file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spotdrill.simulate.outcome import Backlog, Outcome, ServiceFigures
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
    "verdict": lambda it: it.verdict,
    "cost": lambda it: dollars(it.cost["total"]),
    "all On-Demand": lambda it: dollars(it.cost["all_on_demand"]),
    "saving": lambda it: _saving(it.cost),
    "droughts": lambda it: str(it.droughts),
    "tasks interrupted": lambda it: f"{it.interruptions:,}",
}
_OF_THE_QUEUE: dict[str, Callable[[Backlog], str]] = {
    "largest backlog": lambda it: f"{it.largest:,}",
    "longest wait": lambda it: format_duration(it.longest_wait_seconds),
}
_OF_A_SERVICE: dict[str, Callable[[ServiceFigures], str]] = {
    "downtime": lambda it: format_duration(it.downtime_seconds),
    "recovery: median, longest": _recovery,
    "switches to On-Demand": lambda it: str(it.switches),
    "hours: On-Demand, Spot": lambda it: f"{it.on_demand_hours:,.1f}, {it.spot_hours:,.1f}",
    "cost, saving": lambda it: f"{dollars(it.cost['total'])}, {_saving(it.cost)}",
}


def title(outcomes: Sequence[Outcome]) -> str:
    longest = max(it.clock_seconds for it in outcomes)
    return f"{outcomes[0].name}: {format_duration(longest)} from {outcomes[0].start}"


def rows(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    """The first names the files. A row of one cell heads those that follow it."""

    def section(figures: dict[str, Callable[[Any], str]], parts: Sequence[Any]) -> Iterator[list[str]]:
        return ([label, *(_NOTHING if it is None else show(it) for it in parts)] for label, show in figures.items())

    yield ["", *(it.file for it in outcomes)]
    yield from section(_OF_THE_WHOLE, outcomes)
    if any(it.backlog for it in outcomes):
        yield from section(_OF_THE_QUEUE, [it.backlog for it in outcomes])
    for service in dict.fromkeys(name for it in outcomes for name in it.services):
        yield [service]
        yield from section(_OF_A_SERVICE, [it.services.get(service) for it in outcomes])


def price_notes(outcomes: Sequence[Outcome]) -> list[str]:
    return [f"Prices for {source}." for source in dict.fromkeys(it for outcome in outcomes for it in outcome.prices)]


def as_text(outcomes: Sequence[Outcome]) -> Iterator[str]:
    table = list(rows(outcomes))
    first, *widths = (max(map(len, column)) for column in zip(*(row for row in table if len(row) > 1), strict=True))
    yield title(outcomes)
    for label, *cells in table:
        figures = "".join(cell.rjust(width + 3) for cell, width in zip(cells, widths, strict=False))
        yield f"  {label:<{first}}{figures}" if cells else label
    yield from price_notes(outcomes)
