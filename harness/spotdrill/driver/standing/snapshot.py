"""What `spotdrill status` shows."""

import itertools

from spotdrill.aws import Json
from spotdrill.driver.drill import Drill
from spotdrill.driver.standing.fleet_status import fleet_status
from spotdrill.ecs.task import Task
from spotdrill.sqs.message import Message

_STOPPED_TASKS = 5
_MESSAGES = 20  # for each queue


def snapshot(drill: Drill) -> Json:
    ledger, queues = drill.journal.ledger, drill.gateway.queues.values()
    tasks = list(drill.cluster.known_tasks.values())
    stopped = [task for task in tasks if task.exited or task.last_status == "STOPPED"]
    hidden = set(stopped[:-_STOPPED_TASKS])
    return {
        "seconds": drill.journal.clock.now(),
        "jobs": {"sent": len(ledger.jobs), "done": sum(job.is_done for job in ledger.jobs.values())},
        **fleet_status(drill.cluster, drill.monitoring),
        "tasks": [_task(drill, task) for task in tasks if task not in hidden],
        "queues": [
            {"name": it.name, "visible": it.visible, "in_flight": it.in_flight, "delayed": it.delayed} for it in queues
        ],
        "messages": [
            _message(drill, queue.name, message)
            for queue in queues
            for message in itertools.islice(queue.messages.values(), _MESSAGES)
        ],
    }


def _task(drill: Drill, task: Task) -> Json:
    entry = drill.journal.ledger.tasks.get(task.name)
    return {
        "name": task.name,
        "provider": task.provider,
        "zone": task.zone,
        "status": task.last_status,
        "desired": task.desired_status,
        "holding": len(entry.holding) if entry and not entry.ended else 0,
        "exit_code": task.exit_code,
    }


def _message(drill: Drill, queue: str, message: Message) -> Json:
    lease = message.lease
    timer = (lease and lease.timer) or message.delay
    return {
        "queue": queue,
        "id": message.id,
        "jobs": message.jobs,
        "receives": message.receives,
        "taken_by": lease.caller.name if lease and lease.timer else None,
        "visible_in": max(timer.at - drill.journal.clock.now(), 0) if timer else 0,
    }
