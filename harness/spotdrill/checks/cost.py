"""What the tasks cost: Fargate bills by the second, from the image pull to the exit, for a minute at least."""

from collections.abc import Collection
from dataclasses import dataclass, field

from spotdrill.checks.problem import Record
from spotdrill.history.ecs_events import TaskChanged
from spotdrill.spec.prices import Tariff, tariff

_SHORTEST_BILL = 60
BILLED_FROM, BILLED_TO = "PENDING", "DEPROVISIONING"


@dataclass
class Usage:
    tariff: Tariff
    hours: dict[str, float] = field(default_factory=lambda: {"FARGATE": 0.0, "FARGATE_SPOT": 0.0})

    @property
    def cost(self) -> float:
        return sum(price * self.hours[provider] for provider, price in self.tariff.hourly.items())

    @property
    def all_on_demand(self) -> float:
        """The same task-hours, with none on Spot."""
        return self.tariff.hourly["FARGATE"] * sum(self.hours.values())


def usage(record: Record) -> dict[str, Usage]:
    testbed = record.testbed
    found = {name: Usage(tariff(testbed.prices, testbed.region, it)) for name, it in testbed.services.items()}
    billed: dict[str, TaskChanged] = {}

    def bill(start: TaskChanged, end: float) -> None:
        found[start.service].hours[start.provider] += max(end - start.t, _SHORTEST_BILL) / 3600

    for event in record.events:
        if isinstance(event, TaskChanged):
            if event.last_status == BILLED_FROM:
                billed.setdefault(event.task, event)
            elif event.last_status == BILLED_TO and event.task in billed:
                bill(billed.pop(event.task), event.t)
    for start in billed.values():
        bill(start, record.events[-1].t)
    return found


def total_cost(usages: Collection[Usage]) -> dict[str, float]:
    return {
        "total": round(sum(it.cost for it in usages), 6),
        "all_on_demand": round(sum(it.all_on_demand for it in usages), 6),
    }
