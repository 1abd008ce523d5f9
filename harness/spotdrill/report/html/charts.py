"""Counts over time: each service's running tasks by provider, and each queue's depth."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from spotdrill.history.ecs_events import ServiceCounted, TaskChanged
from spotdrill.history.event import Event
from spotdrill.history.ledger import Ledger
from spotdrill.report.html.lanes import DIGITS
from spotdrill.report.html.spans import message_spans


class Chart(msgspec.Struct):
    name: str
    times: list[float]
    stacks: dict[str, list[int]]  # each value holds from its time to the next
    desired: list[tuple[float, int]] = []


class _Count:
    """How many spans cover a moment."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []

    def add(self, start: float, end: float) -> None:
        self.starts.append(start)
        self.ends.append(end)

    def at(self, times: Sequence[float]) -> list[int]:
        starts, ends = sorted(self.starts), sorted(self.ends)
        return [bisect_right(starts, t) - bisect_right(ends, t) for t in times]


def service_charts(
    history: Sequence[Event], ledger: Ledger, changes: Mapping[str, Sequence[TaskChanged]]
) -> Iterator[Chart]:
    end = history[-1].t
    desired = defaultdict[str, list[tuple[float, int]]](list)
    for event in history:
        if isinstance(event, ServiceCounted):
            desired[event.service].append((round(event.t, DIGITS), event.desired))
    counts = {service: defaultdict[str, _Count](_Count) for service in desired}
    for name, (first, *_) in changes.items():
        if (task := ledger.task(name)).started and first.service in counts:
            counts[first.service][first.provider].add(task.started.t, task.ended.t if task.ended else end)
    for service, by_provider in counts.items():
        yield _chart(f"Running tasks of {service}", dict(sorted(by_provider.items())), desired[service])


def queue_charts(ledger: Ledger, end: float) -> Iterator[Chart]:
    counts = defaultdict[str, dict[str, _Count]](lambda: {"in flight": _Count(), "waiting": _Count()})
    for message in ledger.messages.values():
        by_state = counts[message.enqueued.queue]
        for span in message_spans(message, end):
            by_state["waiting" if span.state == "waiting" else "in flight"].add(span.start, span.end)
    return (_chart(f"Messages in {queue}", by_state, []) for queue, by_state in counts.items())


def _chart(name: str, counts: Mapping[str, _Count], desired: list[tuple[float, int]]) -> Chart:
    times = sorted({t for count in counts.values() for moments in (count.starts, count.ends) for t in moments})
    stacks = {series: count.at(times) for series, count in counts.items()}
    return Chart(name, [round(t, DIGITS) for t in times], stacks, desired)
