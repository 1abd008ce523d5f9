"""What became of the jobs: `lost`, `unfinished`, `dead-lettered`, `out-of-order` and `duplicate`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from spotdrill.checks.leases import LEASE_TOO_SHORT
from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease, Message

_DELETE_LAST = "Delete a message only after its work is stored."


def lost(record: Record) -> Iterator[Problem]:
    ledger = record.ledger
    if not (record.ran_its_course and ledger.evidence_count and ledger.undone):
        return
    if _has_unread_copies(record):
        return
    deletes_first = any(_deleted_before_done(job) for job in ledger.jobs.values())
    copiers = {it.enqueued.task for it in ledger.messages.values() if _is_copy(it)}
    # One that was killed at a drain's delete had no chance to send the copy that would show what it was doing.
    kills = (it for it in ledger.faults if (it.fault, it.point) == ("kill", "deleted") and not deletes_first)
    copiers.update(name for it in kills for name in it.tasks[:1] if ledger.tasks[name].noticed_at is not None)
    marked = {id for it in record.events if isinstance(it, events.Wrote) and it.outcome == "applied" for id in it.ids}
    for job in ledger.jobs.values():
        if job in ledger.undone and all(message.gone for message in job.messages):
            missing = f"{len(job.missing)} of the {len(job.units)} items of {job.id}" if job.sent.items else job.id
            what = f"{missing} left the queue without being done"
            last = job.leases[-1] if job.leases else None
            yield Problem(
                "lost", _why_lost(job, deletes_first, copiers, marked), what, (job,), last.task if last else None
            )


def unfinished(record: Record) -> Iterator[Problem]:
    ledger = record.ledger
    if not (record.ended and record.ended.reason in ("overdue", "settled")):
        return
    if record.ended.reason == "overdue":
        yield from _stuck_on_poison(record, record.ended.t)
    if record.testbed.done and not ledger.evidence_count:
        return
    has_unread_copies = _has_unread_copies(record)
    for job in ledger.jobs.values():
        left = [message for message in job.messages if not message.gone]
        if not job.can_finish or any(message.dead_lettered for message in left):
            continue
        if not job.is_done and (left or has_unread_copies):
            what = f"{job.id} was still not done when its time ran out"
            yield Problem("unfinished", _why_unfinished(job), what, (job,))
        elif record.ended.reason == "overdue" and any(len(message.leases) > 1 for message in left):
            cause = Cause("never-deleted", "the job gets done, but its message is never deleted", _DELETE_LAST)
            yield Problem("unfinished", _lease_cause(job) or cause, f"{job.id} is done, but keeps coming back", (job,))


def dead_lettered(record: Record) -> Iterator[Problem]:
    for message in record.ledger.messages.values():
        jobs = tuple(job for job in message.jobs if job.can_finish)
        if message.dead_lettered and jobs:
            receives = message.dead_lettered.receives
            stops = sum(1 for lease in message.leases if _was_cut_short(lease))
            burned = Cause(
                "retry-budget-burned",
                f"stopped tasks used up {stops} of its {receives} receives: a release counts as one too",
                "Raise max_receive_count to 5 or more, and finish a job in the drain when there is time.",
            )
            cause = burned if stops else _lease_cause(jobs[0]) or _why_unfinished(jobs[0])
            yield Problem("dead-lettered", cause, f"{jobs[0].id} was moved to {message.dead_lettered.queue}", jobs)


def out_of_order(record: Record) -> Iterator[Problem]:
    queue = record.testbed.jobs_queue
    if not (queue and queue.is_fifo and record.testbed.done):
        return
    cause = Cause(
        "group-not-serial",
        "the worker began a later job of a message group before an earlier one was done",
        "Work through each group's messages in order, and after a failure release the rest of the group.",
    )
    latest: dict[str | None, Job] = {}
    for job in record.ledger.jobs.values():
        if job.done_at is None:
            continue
        before = latest.setdefault(job.sent.group, job)
        if before.done_at is not None and job.done_at < before.done_at:
            yield Problem(
                "out-of-order", cause, f"{job.id} was done before {before.id}, which was sent first", (job, before)
            )
        else:
            latest[job.sent.group] = job


def duplicates(record: Record) -> Iterator[Problem]:
    for job in record.ledger.jobs.values():
        if repeats := repeat_count(job):
            again = Cause(
                "at-least-once",
                "SQS delivers a message at least once, so work that was not deleted in time is done again",
                "Keep the work idempotent, or drop duplicates where results are read.",
            )
            twice = Cause(
                "evidence-twice",
                "one delivery gave the evidence more than once",
                "If `done` also matches a claim or a start, narrow it.",
            )
            cause = _lease_cause(job) or (again if len(job.leases) > 1 else twice)
            what = (
                f"items of {job.id} were done again {repeats} times"
                if job.sent.items
                else f"{job.id} was done {repeats + 1} times"
            )
            yield Problem("duplicate", cause, what, (job,))


def repeat_count(job: Job) -> int:
    return len(job.evidence) - len(job.units) + len(job.missing)


def _stuck_on_poison(record: Record, end: float) -> Iterator[Problem]:
    """A poison message need never be done, but the worker must let go of it and carry on."""
    for message in record.ledger.messages.values():
        if not (message.is_poison and message.leases) or message.gone or message.dead_lettered:
            continue
        last, name = message.leases[-1], message.jobs[0].id
        task = last.task
        if task.ended and task.ended.by != "teardown":
            continue
        asked = (it.received.t for it in task.leases)
        if last.reappeared and max(asked) < last.reappeared.t < end - record.testbed.jobs.longest:
            text = "a message that it could not handle ended the worker's loop, while its process lived on"
            cause = Cause("loop-died", text, "Catch errors for each message, and exit if the loop ever ends.")
            yield Problem("unfinished", cause, f"{task.name} asked for nothing more after {name}", message.jobs, task)
        elif not last.reappeared and last.acts and last.acts[-1].t > last.received.t + record.testbed.jobs.longest:
            text = "the worker goes on extending a message whose job has failed, so it is never retried or set aside"
            cause = Cause("heartbeat-outlives-job", text, "Stop a message's heartbeat however its job ends.")
            yield Problem("unfinished", cause, f"{task.name} never let go of {name}", message.jobs, task)


def _has_unread_copies(record: Record) -> bool:
    """A message that a task sent, and whose ids spotdrill cannot read, may still carry any job."""
    is_drained = record.ended is not None and record.ended.reason == "settled"
    return not is_drained and any(
        it.enqueued.task and not (it.gone or it.jobs) for it in record.ledger.messages.values()
    )


def _was_cut_short(lease: Lease) -> bool:
    task = lease.task
    stopped_at = task.noticed_at or (task.ended.t if task.ended and task.ended.by == "kill" else None)
    return stopped_at is not None and lease.until >= stopped_at


def _lease_cause(job: Job) -> Cause | None:
    late = (act for lease in job.leases if not lease.task.freezes for act in lease.acts if act.t > lease.until)
    return LEASE_TOO_SHORT if any(act.outcome in ("stale", "rejected") for act in late) else None


def _deleted_before_done(job: Job) -> bool:
    """Only evidence that names its task is timed closely enough to say."""
    is_timed = job.done_at is not None and job.evidence[0].task is not None
    return is_timed and any(lease.deleted and lease.deleted.t < job.evidence[0].t for lease in job.leases)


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
        fix = "Write the marker with the result, or let a claim expire."
        return Cause("stale-claim", "the redelivered job was deleted undone, as if it were already marked as seen", fix)
    fix = f"{_DELETE_LAST} If the job was only slow, raise jobs.max_duration."
    return Cause("deleted-undone", "the worker deleted the message and never did its work", fix)


def _came_before(delete: events.Deleted, writes: Iterable[events.Wrote | events.Stalled], ids: set[str]) -> bool:
    return any(write.t <= delete.t and ids.intersection(write.ids) for write in writes)


def _last_taken(lease: Lease) -> Lease:
    """A lease stands for all that came in its reply."""
    last = lease.task.leases[-1]
    return lease if last.reply is lease.reply or len(lease.message.leases) == 1 else last


def _why_unfinished(job: Job) -> Cause:
    taken = Counter(lease.task.name for lease in job.leases if lease.delivered_at)
    if not taken:
        fix = "Check that the worker goes on polling this queue, and that no earlier job blocks it."
        return Cause("never-received", "no task asked for it", fix)
    if any(not message.gone and not message.leases for message in job.messages[1:]):
        return Cause("parked", "the worker moved it to a queue that nothing reads", "Read its output for the error.")
    fix = "Read the worker's output for the error. If the job is only slow, raise jobs.max_duration."
    return Cause("keeps-failing", f"it was received {taken.total()} times and never finished", fix)
