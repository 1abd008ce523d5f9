"""A group of a service's tasks, counted as they change, so that no decision has to look at every task."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

from spotdrill.ecs.task import Task
from spotdrill.spec.service import Provider

STARTING, RUNNING, HEALTHY = range(3)
_NUMBER = attrgetter("number")


class Roster:
    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self.stages: dict[Task, int] = {}
        self.at_stage = [0, 0, 0]
        self.by_zone: dict[Provider, Counter[str]] = {"FARGATE": Counter(), "FARGATE_SPOT": Counter()}
        # Tasks that are alike but for their age wait in one line, oldest first.
        self._lines: defaultdict[tuple[Provider, str, int], list[Task]] = defaultdict(list)
        for task in tasks:
            self.add(task)

    def __len__(self) -> int:
        return len(self.stages)

    def __iter__(self) -> Iterator[Task]:
        return iter(self.stages)

    def add(self, task: Task) -> None:
        stage = self.stages[task] = (HEALTHY if task.healthy else RUNNING) if task.running else STARTING
        self.at_stage[stage] += 1
        self.by_zone[task.provider][task.zone] += 1
        bisect.insort(self._lines[task.provider, task.zone, stage], task, key=_NUMBER)

    def discard(self, task: Task) -> bool:
        """Whether it was here."""
        if (stage := self.stages.pop(task, None)) is None:
            return False
        self.at_stage[stage] -= 1
        self.by_zone[task.provider][task.zone] -= 1
        line = self._lines[task.provider, task.zone, stage]
        del line[bisect.bisect_left(line, task.number, key=_NUMBER)]
        return True

    def next_to_leave(
        self,
        shares: Mapping[Provider, int],
        newest_first: bool,
        up_to: int = HEALTHY,
        place: tuple[Provider, str] | None = None,
    ) -> Task | None:
        """The unprotected task, of no later stage than `up_to`, whose going best keeps the split and the spread."""
        surplus = {provider: zones.total() - shares[provider] for provider, zones in self.by_zone.items()}
        chosen, best = None, None
        for (provider, zone, stage), line in self._lines.items():
            if line and stage <= up_to and place in (None, (provider, zone)):
                for task in reversed(line) if newest_first else line:
                    if task.protected_until is None:
                        age = task.number if newest_first else -task.number
                        rank = surplus[provider], stage == STARTING, self.by_zone[provider][zone], age
                        if best is None or rank > best:
                            chosen, best = task, rank
                        break
        return chosen
