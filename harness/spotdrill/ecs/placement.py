"""Which capacity provider a task goes to, and which task is the first to leave."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from spotdrill.ecs.task import Task
from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.service import Provider, Strategy


def split(strategy: Strategy, count: int, assume: Assumptions) -> dict[Provider, int]:
    """The base first, then the rest by weight."""
    shares: dict[Provider, int] = {"FARGATE": 0, "FARGATE_SPOT": 0}
    for provider in strategy:
        if provider.weight or not assume.base_needs_weight:
            shares[provider.name] = min(provider.base, count)
    rest = count - sum(shares.values())
    total = sum(provider.weight for provider in strategy)
    on_demand, remainder = divmod(rest * sum(each.weight for each in strategy if each.name == "FARGATE"), total)
    rounds_up = {"nearest": 2 * remainder > total, "on-demand": remainder > 0, "spot": False}
    on_demand += rounds_up[assume.weight_rounding]
    return {"FARGATE": shares["FARGATE"] + on_demand, "FARGATE_SPOT": shares["FARGATE_SPOT"] + rest - on_demand}


def leaving_order(tasks: Sequence[Task], shares: Mapping[Provider, int], assume: Assumptions) -> Iterator[Task]:
    """Unprotected tasks, so that those who stay keep the strategy's split and their spread over zones."""
    by_provider = Counter(task.provider for task in tasks)
    by_place = Counter((task.provider, task.zone) for task in tasks)
    age = 1 if assume.scale_in_stops == "newest" else -1

    def rank(task: Task) -> tuple[int, bool, int, int]:
        surplus = by_provider[task.provider] - shares[task.provider]
        return surplus, not task.running, by_place[task.provider, task.zone], age * task.number

    # Tasks that are alike but for their age wait in one line, so each choice looks at a few heads and not at all.
    lines: dict[object, list[Task]] = {}
    for task in sorted(tasks, key=rank):
        if task.protected_until is None:
            lines.setdefault((task.provider, task.zone, task.running), []).append(task)
    while any(lines.values()):
        task = max((line for line in lines.values() if line), key=lambda line: rank(line[-1])).pop()
        by_provider[task.provider] -= 1
        by_place[task.provider, task.zone] -= 1
        yield task
