"""What a history adds up to: each job, message, lease and task, and what became of it.

The driver keeps one as events happen. The checkers build theirs from the saved file.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spotdrill.history import events
from spotdrill.history.event import Event


@dataclass(slots=True, eq=False)
class Job:
    sent: events.JobSent
    missing: set[str]  # its items, or its own id, with no evidence yet
    evidence: list[events.Evidence] = field(default_factory=list)
    messages: list["Message"] = field(default_factory=list)
    done_at: float | None = None

    @property
    def id(self) -> str:
        return self.sent.job

    @property
    def units(self) -> tuple[str, ...]:
        return self.sent.items or (self.sent.job,)

    @property
    def ids(self) -> set[str]:
        """Every id by which a write or a line may name it."""
        return {self.id, *self.sent.items}

    @property
    def is_done(self) -> bool:
        return self.done_at is not None

    @property
    def can_finish(self) -> bool:
        return self.sent.kind in ("healthy", "stalled")

    @property
    def leases(self) -> list["Lease"]:
        return [lease for message in self.messages for lease in message.leases]


@dataclass(slots=True, eq=False)
class Message:
    enqueued: events.Enqueued
    jobs: tuple[Job, ...]
    leases: list["Lease"] = field(default_factory=list)
    gone: events.Deleted | events.Discarded | None = None
    dead_lettered: events.DeadLettered | None = None
    hider: "Lease | None" = None  # the lease that hides it, or did last: the newest, unless an older one hid it again

    @property
    def is_poison(self) -> bool:
        return any(job.sent.kind == "poison" for job in self.jobs)


@dataclass(slots=True, eq=False)
class Lease:
    received: events.Received
    message: Message
    task: "Task"
    until: float  # when it ended, or will if nothing more is done
    reply: events.Replied | None = None
    unread: events.Unread | None = None
    acts: tuple[events.Deleted | events.VisibilityChanged, ...] = ()
    released: events.VisibilityChanged | None = None
    deleted: events.Deleted | None = None
    reappeared: events.Reappeared | None = None  # None again once its handle has hidden the message anew
    lapses: tuple[events.Reappeared, ...] = ()  # each time that it ran out without a release
    hidden_again: events.VisibilityChanged | None = None  # what follows this rests on `assume.lapsed_handle_hides`
    moved_by: events.VisibilityChanged | None = None  # set while `until` is the doing of an older receive's handle

    @property
    def delivered_at(self) -> float | None:
        return self.reply.t if self.reply and self.reply.outcome == "delivered" else None


@dataclass(slots=True, eq=False)
class Task:
    name: str
    started: events.TaskStarted | None = None  # None for a caller that is not a task
    called: events.TaskCalled | None = None
    saw_stopped: events.SawStopped | None = None
    signalled: events.Signalled | None = None
    ended: events.TaskEnded | None = None
    gave_up: events.GaveUp | None = None
    freezes: list[events.Frozen] = field(default_factory=list)
    leases: list[Lease] = field(default_factory=list)
    polls: list[events.Polled] = field(default_factory=list)
    refusals: list[events.Refused] = field(default_factory=list)
    failed_writes: list[events.Wrote] = field(default_factory=list)
    stalled_writes: list[events.Stalled] = field(default_factory=list)
    holding: set[Lease] = field(default_factory=set)  # delivered, and not deleted, released or run out
    owing: set[Job] = field(default_factory=set)  # delivered, and perhaps still being worked on

    @property
    def noticed_at(self) -> float | None:
        return min((event.t for event in (self.signalled, self.saw_stopped) if event), default=None)


class Ledger:
    def __init__(self, has_evidence: bool = True, history: Iterable[Event] = ()) -> None:
        """With no kind of evidence set, a delete is all that can be known of a job's end."""
        self.jobs: dict[str, Job] = {}
        self.job_of: dict[str, Job] = {}  # by its own id or an item's
        self.undone: set[Job] = set()  # poison aside
        self.messages: dict[str, Message] = {}
        self.leases: dict[int, Lease] = {}
        self.tasks: dict[str, Task] = {}
        self.faults: list[events.FaultFired] = []
        self.missed: list[events.FaultMissed] = []
        self.mentions: list[events.Mentioned] = []
        self.evidence_count = 0
        self._has_evidence = has_evidence
        for event in history:
            self.apply(event)

    def task(self, name: str) -> Task:
        return self.tasks.get(name) or self.tasks.setdefault(name, Task(name))

    def named(self, ids: Iterable[str]) -> list[Job]:
        """The jobs that these ids belong to, each once."""
        return list(dict.fromkeys(self.job_of[id] for id in ids if id in self.job_of))

    def apply(self, event: Event) -> None:
        match event:
            case events.Received():
                lease = Lease(event, self.messages[event.message], self.task(event.task), event.until)
                self.leases[event.lease] = lease
                lease.message.leases.append(lease)
                lease.message.hider = lease
                lease.task.leases.append(lease)
            case events.Replied():
                self._replied(event)
            case events.Deleted() | events.VisibilityChanged():
                self._acted(event)
            case events.Evidence():
                self._evidence(event)
            case events.Enqueued():
                message = self.messages[event.message] = Message(event, tuple(self.jobs[id] for id in event.jobs))
                for job in message.jobs:
                    job.messages.append(message)
            case events.JobSent():
                job = self.jobs[event.job] = Job(event, set(event.items or (event.job,)))
                self.job_of.update(dict.fromkeys((event.job, *event.items), job))
                if event.kind != "poison":
                    self.undone.add(job)
            case events.Reappeared():
                self._reappeared(event)
            case events.Unread():
                for number in event.leases:
                    self.leases[number].unread = event
            case events.DeadLettered():
                self.messages[event.message].dead_lettered = event
            case events.Discarded():
                self._gone(event)
            case events.FaultFired():
                self.faults.append(event)
            case events.FaultMissed():
                self.missed.append(event)
            case events.Mentioned():
                self.mentions.append(event)
            case _:
                self._of_a_task(event)

    def _of_a_task(self, event: Event) -> None:
        match event:
            case events.Polled():
                self.task(event.task).polls.append(event)
            case events.TaskStarted():
                self.task(event.task).started = event
            case events.TaskCalled():
                self.task(event.task).called = event
            case events.SawStopped():
                self.task(event.task).saw_stopped = event
            case events.Signalled():
                self.task(event.task).signalled = event
            case events.TaskEnded():
                self.task(event.task).ended = event
            case events.GaveUp():
                self.task(event.task).gave_up = event
            case events.Frozen():
                self.task(event.task).freezes.append(event)
            case events.Refused():
                self.task(event.task).refusals.append(event)
            case events.Wrote(outcome="failed" | "rejected"):
                self.task(event.task).failed_writes.append(event)
            case events.Stalled():
                self.task(event.task).stalled_writes.append(event)

    def _replied(self, event: events.Replied) -> None:
        for number in event.leases:
            lease = self.leases[number]
            lease.reply = event
            if event.outcome == "delivered":
                lease.task.owing.update(lease.message.jobs)
                if not lease.reappeared and not lease.message.gone:
                    lease.task.holding.add(lease)

    def _acted(self, event: events.Deleted | events.VisibilityChanged) -> None:
        if not (lease := self.leases.get(event.lease)):
            return
        lease.acts += (event,)
        if isinstance(event, events.Deleted):
            if event.outcome == "applied":
                lease.deleted = event
                self._gone(event)
            lease.task.owing.difference_update(job for job in lease.message.jobs if job.is_done)
            return
        if event.releasing and event.outcome != "dropped":
            lease.task.holding.discard(lease)
            lease.task.owing.difference_update(lease.message.jobs)
        if event.outcome == "applied":
            self._changed(lease, event)

    def _changed(self, lease: Lease, event: events.VisibilityChanged) -> None:
        message = lease.message
        hider = message.hider or lease
        if hider is not lease:
            # While a rival works on the message, the lease that an older handle moves is the rival's.
            if not (event.hid_again or hider.released or lease is message.leases[-1]):
                hider.until, hider.moved_by = event.t + event.timeout, event
                return
            _end(hider, event.t)
        if lease.reappeared or hider is not lease:
            message.hider, lease.reappeared = lease, None
            lease.hidden_again = event if event.hid_again else hider.hidden_again
            if lease.delivered_at is not None and not (lease.released or event.releasing):
                lease.task.holding.add(lease)
        lease.until, lease.moved_by = event.t + event.timeout, None
        lease.released = event if event.releasing else None

    def _reappeared(self, event: events.Reappeared) -> None:
        newest = self.leases[event.lease]
        lease = newest.message.hider or newest
        lease.until, lease.reappeared = event.t, event
        lease.task.holding.discard(lease)
        if not lease.released:
            lease.lapses += (event,)

    def _gone(self, event: events.Deleted | events.Discarded) -> None:
        message = self.messages[event.message]
        message.gone = event
        if message.hider:
            _end(message.hider, event.t)
        if not self._has_evidence:
            for job in message.jobs:
                self._finish(job, event.t)

    def _evidence(self, event: events.Evidence) -> None:
        job = self.job_of.get(event.id)
        if job and (event.id != job.id or not job.sent.items):
            self.evidence_count += 1
            job.evidence.append(event)
            job.missing.discard(event.id)
            if not job.missing:
                self._finish(job, event.t, event.task)

    def _finish(self, job: Job, t: float, by: str | None = None) -> None:
        """Another task that was given the job may still be at it, until it says otherwise."""
        if not job.is_done:
            job.done_at = t
            self.undone.discard(job)
        for lease in job.leases:
            if lease.task.name == by or any(isinstance(act, events.Deleted) for act in lease.acts):
                lease.task.owing.discard(job)


def _end(lease: Lease, t: float) -> None:
    lease.until = min(lease.until, t)
    lease.task.holding.discard(lease)
