"""The states that a task, a job, an alarm or a handler passes through."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from spotdrill.history.ecs_events import AlarmChanged, DroughtBegan, TaskChanged
from spotdrill.history.ledger import Job, Lease, Message, Task

State = Literal[
    "launching", "running", "draining", "frozen", "waiting", "held", "hidden", "done", "ok", "alarm", "drought"
]  # fmt: skip


class Span(NamedTuple):
    start: float
    end: float
    state: State
    detail: str | None = None  # the task that holds a job, or where Spot is dry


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


def job_spans(job: Job, end: float) -> list[Span]:
    done = [] if job.done_at is None else [Span(job.done_at, end, "done")]
    return done + [span for message in job.messages for span in message_spans(message, end)]


def task_spans(task: Task, changes: Sequence[TaskChanged], end: float) -> Iterator[Span]:
    """Later ones are drawn over earlier ones."""
    gone_at = task.ended.t if task.ended else end
    if changes:
        stopped_at = next((change.t for change in changes if change.desired_status == "STOPPED"), gone_at)
        yield Span(changes[0].t, task.started.t if task.started else stopped_at, "launching")
    if task.started:
        yield Span(task.started.t, gone_at, "running")
    if task.noticed_at is not None:
        yield Span(task.noticed_at, gone_at, "draining")
    yield from _busy(task, end)
    yield from (Span(freeze.t, min(freeze.t + freeze.seconds, gone_at), "frozen") for freeze in task.freezes)


def alarm_spans(changes: Sequence[AlarmChanged], end: float) -> Iterator[Span]:
    states = [(0.0, "OK"), *((change.t, change.state) for change in changes), (end, "")]  # each begins as OK
    for (start, state), (until, _) in pairwise(states):
        if state != "INSUFFICIENT_DATA":
            yield Span(start, until, "alarm" if state == "ALARM" else "ok")


def drought_span(began: DroughtBegan, end: float) -> Span:
    until = end if began.seconds is None else min(began.t + began.seconds, end)
    outlasts = "" if began.seconds is not None and began.t + began.seconds <= end else ", and past the scenario's end"
    return Span(began.t, until, "drought", f"in {', '.join(began.zones)}{outlasts}")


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
