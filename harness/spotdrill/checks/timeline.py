"""A finding's events, in words."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from spotdrill.checks.problem import Problem, Record
from spotdrill.checks.result import Moment
from spotdrill.history import events
from spotdrill.history.event import Event, some
from spotdrill.history.ledger import Job, Ledger, Task
from spotdrill.spec.values import format_duration

_LONGEST = 30
_ENDINGS = {
    "itself": "exits with status {code}",
    "kill": "dies of SIGKILL",
    "stop-timeout": "gets SIGKILL at stopTimeout",
    "out-of-memory": "is killed, out of memory",
    "teardown": "is cleared away, as the scenario is over",
}
_OUTCOMES = {
    "applied": "",
    "stale": ", too late to count",
    "rejected": ", and is refused",
    "dropped": ", but is cut off",
}


class Timelines:
    def __init__(self, record: Record) -> None:
        self._record = record

    def of(self, problem: Problem) -> tuple[Moment, ...]:
        ledger = self._record.ledger
        jobs = problem.jobs[: 2 if problem.cause.code == "group-not-serial" else 1]
        tasks = {lease.task for job in jobs for lease in job.leases} | ({problem.task} if problem.task else set())
        names = {task.name for task in tasks}
        chosen: list[Event | None] = [*problem.events, *(it for job in jobs for it in self._of_job(job))]
        chosen += (it for task in tasks for it in _of_task(task, with_polls=task is problem.task))
        chosen += _first_of_each(fault for fault in ledger.faults if not fault.tasks or names.intersection(fault.tasks))
        taken_at = min((lease.received.t for job in jobs for lease in job.leases), default=0)
        refusals = _first_of_each(refusal for task in tasks for refusal in task.refusals if refusal.t >= taken_at)
        chosen += refusals
        indexes = sorted({self._index[id(event)] for event in chosen if event})
        told = ((n, narrate(self._record.events[n], ledger)) for n in indexes)
        moments = [Moment(n, round(self._record.events[n].t, 3), text) for n, text in told if text]
        kept = {self._index[id(refusal)] for refusal in refusals}  # which may be all that explains it
        cut = [moment for moment in moments[_LONGEST // 2 : -(_LONGEST // 2)] if moment.event not in kept]
        if len(cut) < 2:
            return tuple(moments)
        gap, left_out = replace(cut[0], text=f"({len(cut)} more steps, up to {cut[-1].t:.2f}s)"), set(cut[1:])
        return tuple(gap if moment is cut[0] else moment for moment in moments if moment not in left_out)

    @cached_property
    def _index(self) -> dict[int, int]:
        return {id(event): number for number, event in enumerate(self._record.events)}

    def _of_job(self, job: Job) -> Iterator[Event | None]:
        ids = job.ids
        yield from job.evidence[:3] + job.evidence[-1:]
        yield from self._record.parts_done.get(job, [])[:6]
        for message in job.messages:
            yield from (message.enqueued, message.dead_lettered, message.gone)
            for lease in message.leases:
                yield from (lease.received, lease.reply, lease.unread, lease.reappeared, *lease.lapses, *lease.acts)
                yield from (it for it in lease.task.failed_writes if ids.intersection(it.ids))
                yield from [it for it in lease.task.stalled_writes if ids.intersection(it.ids)][:1]


def _first_of_each(told: Iterable[Event]) -> list[Event]:
    """Retries that meet the same error get one line."""
    return list({repr(replace(event, t=0)): event for event in reversed(list(told))}.values())


def _of_task(task: Task, with_polls: bool) -> Iterator[Event | None]:
    yield from (task.saw_stopped, task.signalled, *task.freezes, *task.stalled_writes[:1])
    if task.ended and task.ended.by != "teardown":
        yield task.ended
    if with_polls and task.noticed_at is not None:
        yield from [poll for poll in task.polls if poll.t + poll.wait >= task.noticed_at][:3]


def news_of(event: Event, ledger: Ledger) -> str | None:
    """A batch gets one line, not one for each item and write."""
    if isinstance(event, events.Evidence) and (job := ledger.job_of.get(event.id)) and job.sent.items:
        return narrate(replace(event, id=job.id), ledger) if job.done_at == event.t else None
    if isinstance(event, events.Polled) or (isinstance(event, events.Wrote) and event.outcome == "applied"):
        return None
    return narrate(event, ledger)


def narrate(event: Event, ledger: Ledger) -> str | None:
    """None for an event that would add nothing to a timeline."""

    def name(message: str) -> str:
        known = ledger.messages.get(message)  # a worker may use a receipt handle that it kept from another run
        return ", ".join(job.id for job in known.jobs) if known and known.jobs else "a message"

    match event:
        case events.Enqueued():
            return f"{event.task or 'spotdrill'} sends {name(event.message)} to {event.queue}"
        case events.Polled():
            return f"{event.task} polls the empty queue, for up to {event.wait}s"
        case events.Received():
            hidden = format_duration(event.until - event.t)
            return f"SQS hides {name(event.message)} for {hidden}, for {event.task} (receive {event.count})"
        case events.Replied(outcome="abandoned"):
            return f"nobody reads the reply: {event.task} has hung up"
        case events.Unread():
            return f"nobody reads the reply: {event.task} closes its socket with the reply still in it"
        case events.Replied(outcome="lost"):
            return f"the reply to {event.task} is lost"
        case events.Evidence():
            return f"{event.task} finishes {event.id}" if event.task else f"`done.check` shows {event.id}"
        case events.Deleted():
            return f"{event.task} deletes {name(event.message)}{_OUTCOMES[event.outcome]}"
        case events.VisibilityChanged():
            act = "releases" if event.releasing else "extends"
            return f"{event.task} {act} {name(event.message)} (visibility {event.timeout}s){_OUTCOMES[event.outcome]}"
        case events.Reappeared():
            return f"{name(event.message)} is visible again"
        case events.DeadLettered():
            return f"{name(event.message)} moves to {event.queue} after {event.receives} receives"
        case events.Discarded():
            return f"{name(event.message)} is discarded ({event.reason})"
        case events.Wrote():
            return f"{event.task} writes {some(event.ids, 2)} to {event.target or event.service}: {event.outcome}"
        case events.FaultFired():
            where = f" at `{event.point}`" if event.point else ""
            return " ".join(filter(None, ("fault:", event.fault, some(event.tasks), event.detail))) + where
        case events.SawStopped():
            return f"{event.task} reads DesiredStatus STOPPED"
        case events.Signalled():
            first = f" (PID 1 is `{event.processes[0].name}`)" if event.processes else ""
            return f"{event.task} gets {event.signal}{first}"
        case events.Frozen():
            return f"{event.task} freezes for {format_duration(event.seconds)}"
        case events.TaskEnded():
            return f"{event.task} {_ENDINGS[event.by].format(code=event.exit_code)}"
    return event.told()
