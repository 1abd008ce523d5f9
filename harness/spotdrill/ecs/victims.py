"""Which tasks a fault picks, where no point has picked one for it."""

import random
from collections.abc import Iterable

from spotdrill.ecs.task import Task
from spotdrill.spec.faults import DesiredStopped, Interrupt, Victims
from spotdrill.spec.testbed import Testbed


def pick_victims(fault: Victims, candidates: Iterable[Task], testbed: Testbed, rng: random.Random) -> list[Task]:
    takes_all = fault.is_filtered or fault.tasks == "all"
    service = fault.service or (None if takes_all else testbed.main_service)
    tasks = [task for task in candidates if service in (None, task.service)]
    provider = fault.provider
    # Spot takes only Spot tasks. A service that has none is still stopped at times, for maintenance.
    if isinstance(fault, Interrupt | DesiredStopped) and any(task.provider == "FARGATE_SPOT" for task in tasks):
        provider = provider or "FARGATE_SPOT"
    zone = fault.zone and testbed.cluster.find_zone(testbed.region, fault.zone)
    tasks = [task for task in tasks if zone in (None, task.zone) and provider in (None, task.provider)]
    count = fault.tasks if isinstance(fault.tasks, int) else len(tasks) if takes_all else 1
    return tasks if count >= len(tasks) else rng.sample(tasks, count)
