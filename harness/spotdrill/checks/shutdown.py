"""How tasks ended: `killed`, `crashed`, `stranded`, `abandoned-poll`, `kept-polling`, and what was requeued."""

import math
from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.checks.result import Requeue
from spotdrill.checks.shutdown_causes import RACE_SECONDS, went_unheard, why_killed, why_left_behind, works_on
from spotdrill.history.events import FaultFired
from spotdrill.history.ledger import Lease, Task
from spotdrill.spec.values import format_duration
from spotdrill.spec.worker import MAIN_CONTAINER


def killed(record: Record) -> Iterator[Problem]:
    for task in record.ledger.tasks.values():
        if task.ended and task.ended.by == "stop-timeout" and task.signalled and not _was_frozen_while_stopping(task):
            waited = format_duration(task.started.stop_timeout if task.started else 0)
            what = f"{task.name} was still running {waited} after {task.signalled.signal}, and got SIGKILL"
            yield Problem("killed", why_killed(task), what, task=task)


def crashed(record: Record) -> Iterator[Problem]:
    for task in record.ledger.tasks.values():
        if not task.ended or task.gave_up:
            continue
        if task.ended.by == "out-of-memory" or (task.ended.by == "itself" and task.noticed_at is None):
            who = f"{task.name}'s container {task.ended.container}" if task.ended.container else task.name
            jobs = tuple(job for lease in _held_at(task, task.ended.t) for job in lease.message.jobs)
            what = f"{who} exited with status {task.ended.exit_code}, unasked"
            if cause := _died_of_a_spoiled_call(record, task):
                yield Problem("crashed", cause, what, jobs, task, severity="warn")  # any loss is a finding of its own
            else:
                yield Problem("crashed", _why_crashed(record, task), what, jobs, task)


def left_behind(record: Record) -> Iterator[Problem]:
    for task in record.ledger.tasks.values():
        if task.noticed_at is None or not task.ended or task.ended.by not in ("itself", "stop-timeout"):
            continue
        if _was_frozen_while_stopping(task):
            continue
        for lease in task.leases:
            if lease.deleted or lease.message.is_poison or _was_spoiled(record, lease):
                continue
            jobs, hidden = lease.message.jobs, lease.until - task.ended.t
            name = ", ".join(job.id for job in jobs) or "a message"
            if went_unheard(lease) and lease.until > task.noticed_at:
                length = format_duration(lease.until - lease.received.t)
                what = f"{task.name} left a poll open, which hid {name} for {length}"
                yield Problem("abandoned-poll", why_left_behind(record, lease), what, jobs, task)
            elif hidden > record.testbed.expect.max_hidden:
                what = f"{task.name} ended with {name} hidden for another {format_duration(hidden)}"
                yield Problem("stranded", why_left_behind(record, lease), what, jobs, task)


def kept_polling(record: Record) -> Iterator[Problem]:
    for task in record.ledger.tasks.values():
        if (noticed_at := task.noticed_at) is None or _is_signalled_late(record, task):
            continue
        for lease in task.leases:
            if lease.received.asked_at > noticed_at + RACE_SECONDS and not lease.released:
                cause = why_killed(task) if task.ended and task.ended.by == "stop-timeout" else works_on(task)
                yield Problem(
                    "kept-polling", cause, f"{task.name} took new work after notice", lease.message.jobs, task
                )


def requeues(record: Record) -> Iterator[Requeue]:
    for task in record.ledger.tasks.values():
        if not task.ended or (task.ended.by == "teardown" and task.noticed_at is None):
            continue
        stopped_at = task.noticed_at or task.ended.t
        for lease in {lease.message: lease for lease in task.leases}.values():  # its last on each message
            if lease.until > stopped_at and not lease.deleted:
                later = (it for it in lease.message.leases if it.received.lease > lease.received.lease)
                heir = next((it for it in later if it.task is not task and it.delivered_at), None)
                yield Requeue(
                    tuple(job.id for job in lease.message.jobs),
                    task.name,
                    lease.released is not None,
                    heir.task.name if heir else None,
                    round(heir.received.t - stopped_at, 3) if heir else None,
                )


def _held_at(task: Task, t: float) -> list[Lease]:
    return [lease for lease in task.leases if lease.until > t and not lease.released and not lease.deleted]


def _is_signalled_late(record: Record, task: Task) -> bool:
    """The worker gets its signal only after the sidecars that depend on it have exited."""
    sidecars = record.testbed.services[task.started.service].sidecars.values() if task.started else ()
    return any(MAIN_CONTAINER in it.depends_on for it in sidecars)


def _was_frozen_while_stopping(task: Task) -> bool:
    return any(freeze.t + freeze.seconds > (task.noticed_at or 0) for freeze in task.freezes)


def _was_spoiled(record: Record, lease: Lease) -> bool:
    """A worker that was given an error may rightly leave the message to come back by itself."""
    if lease.reply and lease.reply.outcome == "lost":
        return True
    ids = {id for job in lease.message.jobs for id in job.ids}
    if any(ids.intersection(write.ids) for write in lease.task.failed_writes):
        return True
    errors = (fault for fault in record.errors if fault.fault != "write-error" and lease.task.name in fault.tasks)
    # In a drain an error is to be retried, unless it is one that no retry gets past.
    return any(
        lease.received.t < fault.t < (math.inf if _is_refusal(fault) else lease.task.noticed_at or 0)
        for fault in errors
    )


def _is_refusal(fault: FaultFired) -> bool:
    return fault.spoiled is not None and fault.spoiled.kind == "refused"


def _died_of_a_spoiled_call(record: Record, task: Task) -> Cause | None:
    """A late reply is no error. If a call that was made meanwhile is refused, the worker brought that on itself."""
    fault = next((fault for fault in record.errors if fault.spoiled and task.name in fault.tasks), None)
    if not (fault and fault.spoiled and task.ended and task.ended.by == "itself"):
        return None
    if fault.spoiled.kind == "late" and any(refusal.t > fault.t for refusal in task.refusals):
        return None
    return Cause(
        "call-error-unhandled",
        f"an error in {fault.spoiled.call} ended the whole process, and ECS had to replace the task",
        "Catch errors inside the loop, and leave the job's message to be received again.",
    )


def _why_crashed(record: Record, task: Task) -> Cause:
    assert task.ended
    if task.ended.by == "out-of-memory":
        return Cause("out-of-memory", "it was killed for passing its memory limit", "Raise `memory`, or use less.")
    if not task.called:
        return Cause(
            "fails-to-start", "it exited before its first call", "Read its output, and run the command by hand."
        )
    catch = "Catch errors for each message, and leave that message to be received again."
    if any(lease.message.is_poison for lease in _held_at(task, task.ended.t)):
        return Cause("poison-message", "a message that it could not handle ended the whole process", catch)
    if task.failed_writes:
        return Cause("write-error-unhandled", "a failed write ended the whole process", catch)
    if any(it.fault == "sqs-error" and task.name in it.tasks for it in record.ledger.faults):
        fix = "Have the loop outlive an error that the SDK's retries do not absorb."
        return Cause("sqs-error-unhandled", "an error from SQS ended the whole process", fix)
    if task.ended.exit_code == 0:
        fix = "Keep polling until told to stop: ECS replaces a service's task whenever it exits."
        return Cause("exits-early", "the worker ran to its end, as a one-off task would", fix)
    refused = f", after {task.refusals[-1].action} gave {task.refusals[-1].error}" if task.refusals else ""
    return Cause("unhandled-error", f"an error ended the whole process{refused}", f"Read its output. {catch}")
