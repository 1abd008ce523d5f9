"""Jobs that were done more than once: `duplicate`."""

from collections.abc import Iterator

from spotdrill.checks.delivery import why_not_deleted
from spotdrill.checks.lease_causes import lapse_cause
from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.checks.shutdown_causes import why_left_behind
from spotdrill.history.ledger import Job, Lease

_REPEAT_WORK = ("kill", "redeliver", "freeze")  # faults, as do all errors
_AT_LEAST_ONCE = Cause(
    "at-least-once",
    "SQS delivers a message at least once, so work that was not deleted in time is done again",
    "Keep the work idempotent, or drop duplicates where results are read.",
)


def duplicates(record: Record) -> Iterator[Problem]:
    """A note where no worker could have avoided it, and otherwise a warning."""
    is_forced = bool(record.errors) or any(fault.fault in _REPEAT_WORK for fault in record.ledger.faults)
    for job in record.ledger.jobs.values():
        if repeats := repeat_count(job):
            what = (
                f"items of {job.id} were done again {repeats} times"
                if job.sent.items
                else f"{job.id} was done {repeats + 1} times"
            )
            if len(job.leases) > 1 and (is_forced or any(_was_broken_off(job, lease) for lease in job.leases)):
                yield Problem("duplicate", lapse_cause(record, job) or _AT_LEAST_ONCE, what, (job,))
            elif len(job.leases) <= 1 and record.errors:
                text = "the call that stores the result was sent again after an error"
                yield Problem("duplicate", Cause("call-retried", text, _AT_LEAST_ONCE.fix), what, (job,))
            else:
                yield Problem("duplicate", _why_repeated(record, job), what, (job,), severity="warn")


def repeat_count(job: Job) -> int:
    return len(job.evidence) - len(job.units) + len(job.missing)


def _was_broken_off(job: Job, lease: Lease) -> bool:
    """Its task died with it, or was stopped with a batch that it had only begun."""
    task = lease.task
    if (
        lease.deleted
        or not task.ended
        or task.ended.by == "teardown"
        or (task.ended.t > lease.until and not lease.released)
    ):
        return False
    if task.ended.by != "itself" or task.noticed_at is None:
        return True
    return bool(job.sent.items) and repeat_count(job) < len(job.units)


def _why_repeated(record: Record, job: Job) -> Cause:
    if len(job.leases) <= 1:
        fix = "If `done` also matches a claim or a start, narrow it."
        return Cause("evidence-twice", "one delivery gave the evidence more than once", fix)
    if cause := lapse_cause(record, job):
        return cause
    finishers = {evidence.task for evidence in job.evidence}
    if any(lease.released and finishers & {None, lease.task.name} for lease in job.leases):
        text = "the worker handed the message back, and did its work all the same"
        return Cause(
            "released-and-done", text, "Cancel a job before releasing its message, and delete one that is done."
        )
    if all(len(message.leases) <= 1 for message in job.messages):
        fix = "Send each piece of work on once, and only for work that this delivery will not do."
        return Cause("sent-twice", "more than one message carried the same work", fix)
    for lease in job.leases[:-1]:
        if lease.task.noticed_at is not None and lease.task.ended and not lease.deleted:
            return why_left_behind(record, lease)
    return why_not_deleted(record, job)
