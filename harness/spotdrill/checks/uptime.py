"""How many tasks each service had running, from its first steady state to the end."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from spotdrill.history.ecs_events import ServiceCounted
from spotdrill.history.event import Event


@dataclass(frozen=True, slots=True)
class Outage:
    began: ServiceCounted
    ended_at: float

    @property
    def seconds(self) -> float:
        return self.ended_at - self.began.t


@dataclass(frozen=True, slots=True)
class Uptime:
    counts: Sequence[ServiceCounted]
    ended_at: float

    @property
    def fewest(self) -> ServiceCounted:
        return min(self.counts, key=lambda count: count.running)

    @property
    def most(self) -> ServiceCounted:
        return max(self.counts, key=lambda count: count.running)

    @property
    def outages(self) -> list[Outage]:
        """A service that wants no task is not down."""
        runs = [(is_down, next(counts)) for is_down, counts in itertools.groupby(self.counts, _is_down)]
        ends = [*(first.t for _, first in runs[1:]), self.ended_at]
        return [Outage(first, end) for (is_down, first), end in zip(runs, ends, strict=True) if is_down]

    @property
    def downtime(self) -> float:
        return sum(outage.seconds for outage in self.outages)


def uptimes(events: Sequence[Event]) -> dict[str, Uptime]:
    by_service: dict[str, list[ServiceCounted]] = {}
    for event in events:
        if isinstance(event, ServiceCounted):
            by_service.setdefault(event.service, []).append(event)
    return {name: Uptime(counts[_first_steady(counts) :], events[-1].t) for name, counts in by_service.items()}


def joint_uptime(events: Sequence[Event], services: Collection[str]) -> Uptime:
    """Of several services, as if they were one."""
    each = [uptime for name, uptime in uptimes(events).items() if name in services]
    latest = {uptime.counts[0].service: uptime.counts[0] for uptime in each}
    totals = []
    for count in sorted((count for uptime in each for count in uptime.counts), key=lambda count: count.t):
        latest[count.service] = count
        running, desired = (sum(getattr(last, key) for last in latest.values()) for key in ("running", "desired"))
        totals.append(ServiceCounted(count.t, count.service, running, desired))
    return Uptime(totals, events[-1].t)


def _is_down(count: ServiceCounted) -> bool:
    return count.running == 0 < count.desired


def _first_steady(counts: Sequence[ServiceCounted]) -> int:
    """When the last of its first tasks had started. A fault that struck sooner must not put that moment off."""
    starts = running = 0
    for index, count in enumerate(counts):
        starts, running = starts + (count.running > running), count.running
        if starts >= min(counts[0].desired, count.desired):
            return index
    return 0
