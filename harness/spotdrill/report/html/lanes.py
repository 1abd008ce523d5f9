"""A lane for each alarm, task and job: spans for its states, and marks for what happened to it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from spotdrill.checks.result import Finding
from spotdrill.checks.timeline import narrate
from spotdrill.history import automation_events, ecs_events, events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Job, Lease, Ledger, Message, Task
from spotdrill.report.text import printable

State = Literal["launching", "running", "draining", "frozen", "waiting", "held", "hidden", "done", "ok", "alarm"]

_MOST_MARKS = 200  # in one lane: the first and the last
_ACTS = (
    ecs_events.Scaled,
    ecs_events.DeploymentChanged,
    automation_events.Invoked,
    automation_events.InvocationEnded,
    automation_events.ExecutionStarted,
    automation_events.ExecutionEnded,
    automation_events.TargetFailed,
)
_SHAPES: dict[type[Event], str] = {
    **dict.fromkeys(_ACTS, "act"),
    events.FaultFired: "strike",
    events.Evidence: "done",
    events.Deleted: "delete",
    events.DeadLettered: "end",
    events.Discarded: "end",
    events.VisibilityChanged: "visibility",
    events.Signalled: "signal",
    events.SawStopped: "metadata",
    events.TaskEnded: "end",
}


class Span(NamedTuple):
    start: float
    end: float
    state: State
    task: str | None = None


class Mark(NamedTuple):
    t: float
    text: str
    shape: str = ""  # without one it is listed, and not drawn
    task: str | None = None
    line: int | None = None  # in that task's log


class Lane(msgspec.Struct, omit_defaults=True):
    name: str
    spans: list[Span]
    marks: list[Mark]
    note: str = ""
    findings: Sequence[str] = ()
    failed: bool = False


def message_spans(message: Message, end: float) -> Iterator[Span]:
    """`held`: a live task has it. `hidden`: nobody has it, and nobody can get it."""
    left = message.dead_lettered or message.gone
    free_at, left_at = message.enqueued.t, left.t if left else end
    for lease in message.leases:
        if free_at < lease.received.t <= left_at:
            yield Span(free_at, lease.received.t, "waiting")
        free_at, dropped_at = min(lease.until, end), _held_until(lease, end)
        if lease.received.t < dropped_at:
            yield Span(lease.received.t, dropped_at, "held", lease.task.name)
        if dropped_at < free_at:
            yield Span(dropped_at, free_at, "hidden")
    if free_at < left_at:
        yield Span(free_at, left_at, "waiting")


def _held_until(lease: Lease, end: float) -> float:
    if lease.reply and lease.delivered_at is None:
        return lease.received.t
    ends = (event.t for event in (lease.released, lease.task.ended) if event)
    return max(lease.received.t, min(lease.until, end, *ends))


class Lanes:
    def __init__(self, history: Sequence[Event], ledger: Ledger, findings: Sequence[Finding]) -> None:
        self.changes: dict[str, list[ecs_events.TaskChanged]] = {}
        declared = history[0].testbed.get("alarms", ()) if isinstance(history[0], events.Began) else ()
        self._alarms: dict[str, list[ecs_events.AlarmChanged]] = {name: [] for name in declared}
        self._ledger, self._end = ledger, history[-1].t
        self._acts: list[Event] = []
        for event in history:
            if type(event) in _ACTS:
                self._acts.append(event)
            elif isinstance(event, ecs_events.TaskChanged):
                self.changes.setdefault(event.task, []).append(event)
            elif isinstance(event, ecs_events.AlarmChanged):
                self._alarms.setdefault(event.alarm, []).append(event)
        self._findings: dict[str, dict[str, None]] = {}
        for finding in findings:
            for name in (*finding.jobs, *finding.tasks):
                self._findings.setdefault(name, {})[finding.kind] = None
        self._failed = {name for it in findings if it.severity == "fail" for name in (*it.jobs, *it.tasks)}
        self._examples = {name for finding in findings for name in finding.jobs[:1]}

    def overview(self) -> Lane:
        return self._lane("events", [], self._marks([*self._ledger.faults, *self._acts]))

    def alarms(self) -> Iterator[Lane]:
        for name, changes in self._alarms.items():
            states = [(0.0, "OK"), *((it.t, it.state) for it in changes), (self._end, "")]  # each begins as OK
            known = ((t, end, state) for (t, state), (end, _) in pairwise(states) if state != "INSUFFICIENT_DATA")
            spans = [Span(t, end, "alarm" if state == "ALARM" else "ok") for t, end, state in known]
            yield self._lane(name, spans, self._marks(changes))

    def tasks(self) -> Iterator[Lane]:
        names = [*self.changes, *(name for name, task in self._ledger.tasks.items() if task.started or task.leases)]
        return (self._task(self._ledger.task(name)) for name in dict.fromkeys(names))

    def jobs(self, most: int) -> Iterator[Lane]:
        """Those that a reader will look for come first, so that they are never the ones left out."""

        def interest(job: Job) -> tuple[bool, ...]:
            named = job.id in self._examples, job.id in self._failed, job.id in self._findings
            return *named, not job.is_done, len(job.leases) > 1

        return map(self._job, heapq.nlargest(most, self._ledger.jobs.values(), key=interest))

    def _marks(self, happened: Iterable[Event | None]) -> list[Mark]:
        marks = []
        for event in filter(None, happened):
            if text := narrate(event, self._ledger):
                place = (event.task, event.line) if isinstance(event, events.Evidence) else ()
                marks.append(Mark(event.t, printable(text), _SHAPES.get(type(event), ""), *place))
        return marks

    def _task(self, task: Task) -> Lane:
        changes, end = self.changes.get(task.name, []), task.ended.t if task.ended else self._end
        stopped = next((it for it in changes if it.desired_status == "STOPPED"), None)
        spans, marks = [], []
        if changes:
            spans.append(
                Span(changes[0].t, task.started.t if task.started else stopped.t if stopped else end, "launching")
            )
        if task.started:
            spans.append(Span(task.started.t, end, "running"))
            marks.append(Mark(task.started.t, f"{task.name} starts"))
        if task.noticed_at is not None:
            spans.append(Span(task.noticed_at, end, "draining"))
        if stopped and stopped.t <= end:
            text = printable(f"the metadata of {task.name} flips to DesiredStatus STOPPED ({stopped.reason})")
            marks.append(Mark(stopped.t, text, "metadata"))
        spans += _busy(task, self._end)
        spans += (Span(it.t, min(it.t + it.seconds, end), "frozen") for it in task.freezes)
        ended = task.ended if task.ended and task.ended.by != "teardown" else None
        marks += self._marks((task.saw_stopped, task.signalled, ended, *task.freezes, *task.failed_writes))
        marks += self._marks(task.stalled_writes)
        return self._lane(task.name, spans, marks, f"{changes[0].provider}, {changes[0].zone}" if changes else "")

    def _job(self, job: Job) -> Lane:
        happened: list[Event | None] = []
        spans = [] if job.done_at is None else [Span(job.done_at, self._end, "done")]
        for message in job.messages:
            spans += message_spans(message, self._end)
            happened += (message.enqueued, message.dead_lettered)
            happened.append(message.gone if isinstance(message.gone, events.Discarded) else None)
            for lease in message.leases:
                happened += (lease.received, lease.reply, lease.unread, *lease.acts, lease.reappeared)
        happened += _of_batch(job) if job.sent.items else job.evidence
        items = f"{len(job.units) - len(job.missing)} of {len(job.units)} items done" if job.sent.items else ""
        kind = "" if job.sent.kind == "healthy" else job.sent.kind
        return self._lane(job.id, spans, self._marks(happened), ", ".join(filter(None, (kind, items))))

    def _lane(self, name: str, spans: list[Span], marks: list[Mark], note: str = "") -> Lane:
        marks.sort(key=lambda mark: mark.t)
        if (extra := len(marks) - _MOST_MARKS) > 0:
            middle = _MOST_MARKS // 2
            marks[middle:-middle] = [Mark(marks[middle].t, f"({extra} more events are in history.jsonl)")]
        return Lane(
            printable(name),
            [Span(round(it.start, 3), round(it.end, 3), it.state, it.task) for it in spans],
            [Mark(round(it.t, 3), *it[1:]) for it in marks],  # only now, or a delete could sort before its work
            printable(note),
            tuple(self._findings.get(name, ())),
            name in self._failed,
        )


def _of_batch(job: Job) -> list[events.Evidence]:
    """A batch is done with its last item, and gets one mark for them all."""
    return [replace(it, id=job.id) for it in job.evidence if it.t == job.done_at][-1:]


def _busy(task: Task, end: float) -> list[Span]:
    """When it held any message. A busy task's short gaps are closed, since no screen could show them all."""
    shortest_gap = len(task.leases) / 20_000
    spans: list[Span] = []
    for lease in task.leases:
        start, until = lease.received.t, _held_until(lease, end)
        if spans and start - spans[-1].end <= shortest_gap:
            spans[-1] = Span(spans[-1].start, max(spans[-1].end, until), "held")
        elif start < until:
            spans.append(Span(start, until, "held"))
    return spans
