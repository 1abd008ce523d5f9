"""Jobs that left the queue without being done: `lost`."""

from collections.abc import Iterable, Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease, Message

_DELETE_LAST = "Delete a message only after its work is stored."
_STALE_CLAIM = Cause(
    "stale-claim",
    "the redelivered job was deleted undone, as if it were already marked as seen",
    "Mark a job only once all of its work is stored. While a claim is merely held, leave the message to return.",
)
_ABOUT_THE_LEASE = ("sqs:DeleteMessage", "sqs:ChangeMessageVisibility", "sqs:ReceiveMessage")


def lost(record: Record) -> Iterator[Problem]:
    ledger = record.ledger
    if not (record.ran_its_course and ledger.evidence_count and ledger.undone):
        return
    if has_unread_copies(record):
        return
    deletes_first = any(_deleted_before_done(job) for job in ledger.jobs.values())
    copiers = {it.enqueued.task for it in ledger.messages.values() if _is_copy(it)}
    # One that was killed at a drain's delete had no chance to send the copy that would show what it was doing.
    kills = (fault for fault in ledger.faults if _is_kill_after_a_delete(record, fault) and not deletes_first)
    copiers.update(name for kill in kills for name in kill.tasks[:1] if ledger.tasks[name].noticed_at is not None)
    marked = {id for it in record.events if isinstance(it, events.Wrote) and it.outcome == "applied" for id in it.ids}
    for job in ledger.jobs.values():
        if job in ledger.undone and all(message.gone for message in job.messages):
            missing = f"{len(job.missing)} of the {len(job.units)} items of {job.id}" if job.sent.items else job.id
            what = f"{missing} left the queue without being done"
            what += _lacking_parts(record, job)
            last = job.leases[-1] if job.leases else None
            cause = _after_a_spoiled_call(record, job) or _why_lost(job, deletes_first, copiers, marked)
            yield Problem("lost", cause, what, (job,), last.task if last else None)


def _lacking_parts(record: Record, job: Job) -> str:
    """Under `done.all`, for a job that got part of the way."""
    signs = record.testbed.signs
    had = {event.part for event in record.parts_done.get(job, ()) if event.id in job.missing}
    lacking = [sign.in_words for part, sign in enumerate(signs) if part not in had]
    return f": it lacks {' and '.join(lacking)}" if had and lacking else ""


def has_unread_copies(record: Record) -> bool:
    """A message that a task sent, and whose ids spotdrill cannot read, may still carry any job."""
    is_drained = record.ended is not None and record.ended.reason == "settled"
    return not is_drained and any(
        it.enqueued.task and not (it.gone or it.jobs) for it in record.ledger.messages.values()
    )


def _is_kill_after_a_delete(record: Record, fault: events.FaultFired) -> bool:
    steps = record.scenario.steps[fault.step : fault.step + 1] if fault.point == "called" else ()
    is_at_a_delete = fault.point == "deleted" or any((step.call or "").startswith("sqs:Delete") for step in steps)
    return fault.fault == "kill" and is_at_a_delete


def _deleted_before_done(job: Job) -> bool:
    """Only evidence that names its task is timed closely enough. A message whose work was sent on may go first."""
    leases = job.messages[-1].leases if job.done_at is not None and job.evidence[0].task and job.messages else ()
    return any(lease.deleted and lease.deleted.t < job.evidence[0].t for lease in leases)


def _is_copy(message: Message) -> bool:
    firsts = (job.messages[0] for job in message.jobs)
    return any(first is not message and first.enqueued.queue == message.enqueued.queue for first in firsts)


def _why_lost(job: Job, deletes_first: bool, copiers: set[str | None], marked: set[str]) -> Cause:
    gone = job.messages[-1].gone if job.messages else None
    if not isinstance(gone, events.Deleted):
        if gone and gone.reason == "retention":
            return Cause(
                "retention-ran-out", "it waited for longer than the queue keeps messages", "Raise `retention`."
            )
        return Cause(
            "discarded", "its message was purged, or dropped as a duplicate", "Check purges and deduplication ids."
        )
    lease = next(it for it in job.leases if it.deleted is gone)
    task, ids = lease.task, job.ids
    # A write that the store refuses, for a job that an earlier receive wrote about, is a claim meeting its own marker.
    is_claimed = len(job.leases) > 1 and bool(ids & marked)
    errors = (it for it in task.failed_writes if it.outcome == "failed" or not is_claimed)
    if _came_before(gone, errors, ids):
        return Cause("error-acknowledged", "its write failed, and the worker deleted the message anyway", _DELETE_LAST)
    if _came_before(gone, task.stalled_writes, ids):
        text = "its write got no answer, and after a timeout or the drain's deadline the worker deleted the message"
        return Cause("error-acknowledged", text, f"{_DELETE_LAST} Release a job whose write you give up on.")
    if task.name in copiers and task.ended and task.ended.by != "teardown":
        text = "the worker requeues by deleting a message and sending a copy, and it stopped between the two"
        return Cause("requeue-by-copy", text, "Hand a message back by setting its visibility to 0, which is one call.")
    if len(job.missing) < len(job.units):
        if not deletes_first and _was_skipped_on_return(job.messages[0]):
            return _STALE_CLAIM
        fix = "Delete a batch only after every item is stored."
        if not deletes_first or (job.evidence[0].task and job.evidence[0].t < gone.t):
            return Cause("batch-deleted-early", "the message was deleted with only some of its items done", fix)
    if not deletes_first and task.noticed_at is not None and gone.t > task.noticed_at:
        fix = "Release a job that the shutdown cancels. Delete only what has finished."
        return Cause("cancel-acknowledged", "the shutdown cancelled the job, and the worker deleted its message", fix)
    was_cut_off = task.ended is not None and task.ended.by != "teardown" and lease is _last_taken(lease)
    if deletes_first or was_cut_off:
        text = "the worker deletes a message before its work is done"
        return Cause("delete-before-work", text, f"{_DELETE_LAST} In Celery, set task_acks_late.")
    earlier = job.leases[:-1]
    if earlier and not ids & marked and (len(earlier) > 1 or not earlier[0].delivered_at):
        text = f"the worker dropped the job at receive {lease.received.count}, though stops had caused the retries"
        fix = "Leave giving up to the queue's redrive policy, which keeps the message in a dead-letter queue."
        return Cause("gives-up-early", text, fix)
    if earlier:
        return _STALE_CLAIM
    fix = f"{_DELETE_LAST} If the job was only slow, raise jobs.max_duration."
    return Cause("deleted-undone", "the worker deleted the message and never did its work", fix)


def _came_before(delete: events.Deleted, writes: Iterable[events.Wrote | events.Stalled], ids: set[str]) -> bool:
    return any(write.t <= delete.t and ids.intersection(write.ids) for write in writes)


def _last_taken(lease: Lease) -> Lease:
    """A lease stands for all that came in its reply."""
    last = lease.task.leases[-1]
    return lease if last.reply is lease.reply or len(lease.message.leases) == 1 else last


def _after_a_spoiled_call(record: Record, job: Job) -> Cause | None:
    """The job's message was deleted in the very delivery in which one of its calls went wrong."""
    for lease in (lease for lease in job.leases if lease.deleted):
        for fault in record.errors_during(lease):
            spoiled = fault.spoiled
            if fault.detail == "partial-batch on send":
                return _failed_entry_ignored("a batch of sends")
            if not spoiled or spoiled.call.startswith(_ABOUT_THE_LEASE):
                continue
            if spoiled.ids and job.ids.isdisjoint(spoiled.ids):
                continue
            if spoiled.kind == "partial":
                return _failed_entry_ignored(spoiled.call)
            if spoiled.kind == "reply-lost" and any(refusal.t > fault.t for refusal in lease.task.refusals):
                text = f"the reply to {spoiled.call} was lost, and the worker took its own write for another task's"
                fix = "Put a token of the delivery in the claim and accept it on a retry, or leave the message be."
                return Cause("own-claim", text, fix)
            mishap = "was refused" if spoiled.kind == "refused" else "got no answer in time"
            text = f"{spoiled.call} {mishap}, and the worker deleted the message anyway"
            return Cause("error-acknowledged", text, "Leave a message in the queue when its job fails.")
    return None


def _failed_entry_ignored(call: str) -> Cause:
    return Cause(
        "failed-entry-ignored",
        f"one entry of {call} failed while the call succeeded, and the worker deleted the message anyway",
        "Read the reply's list of failed or unprocessed entries. Retry them, or leave the message to return.",
    )


def _was_skipped_on_return(message: Message) -> bool:
    """Its last delivery ended in a delete, with no evidence and no message sent on."""
    if len(message.leases) < 2 or not (deleted := (last := message.leases[-1]).deleted):
        return False
    signs: list[events.Evidence | events.Enqueued] = [sign for job in message.jobs for sign in job.evidence]
    signs += (copy.enqueued for job in message.jobs for copy in job.messages)
    return not any(last.received.t < sign.t < deleted.t and sign.task in (None, last.task.name) for sign in signs)
