"""A FIFO group's jobs, one after another: `out-of-order`, and the `overlap` that would become it."""

import itertools
from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease

_GROUP_NOT_SERIAL = Cause(
    "group-not-serial",
    "the worker began a later job of a message group before an earlier one was done",
    "Work through each group's messages in order, and after a failure release the rest of the group.",
)
_SHORTEST_TIMED_JOB = 0.05
_TOGETHER = 0.2  # jobs that end within this share of the first one's length cannot have taken turns


def out_of_order(record: Record) -> Iterator[Problem]:
    if not _has_order(record):
        return
    latest: dict[str | None, Job] = {}
    for job in record.ledger.jobs.values():
        if job.done_at is None:
            continue
        before = latest.setdefault(job.sent.group, job)
        if before.done_at is not None and job.done_at < before.done_at:
            what = f"{job.id} was done before {before.id}, which was sent first"
            yield Problem("out-of-order", _GROUP_NOT_SERIAL, what, (job, before))
        else:
            latest[job.sent.group] = job


def side_by_side(record: Record) -> Iterator[Problem]:
    """Jobs of equal length end in turn even so, and only their timing shows it. A fault would distort that."""
    if not _has_order(record) or record.ledger.faults or any(out_of_order(record)):
        return
    for reply in (event for event in record.events if isinstance(event, events.Replied)):
        groups: dict[str | None, list[Lease]] = {}
        for lease in (record.ledger.leases[number] for number in reply.leases):
            if lease.message.jobs:
                groups.setdefault(lease.message.jobs[0].sent.group, []).append(lease)
        for leases in groups.values():
            if _ended_together(leases, reply.t):
                jobs = tuple(lease.message.jobs[0] for lease in leases)
                what = f"{reply.task} seems to have worked on {len(jobs)} jobs of one FIFO group side by side"
                yield Problem("overlap", _GROUP_NOT_SERIAL, what, jobs, leases[0].task)


def _has_order(record: Record) -> bool:
    queue = record.testbed.jobs_queue
    return bool(queue and queue.is_fifo and record.testbed.done)


def _ended_together(leases: list[Lease], delivered_at: float) -> bool:
    """A serial worker whose first job is slow, as it connects, still deletes that one before it ends the next."""
    jobs = [lease.message.jobs[0] for lease in leases]
    ends = [job.done_at for job in jobs if job.done_at is not None and job.evidence[0].task]  # a check is not timed
    if len(ends) < max(2, len(jobs)) or (length := ends[0] - delivered_at) < _SHORTEST_TIMED_JOB:
        return False
    deletes = [lease.deleted.t for lease in leases if lease.deleted]
    if len(deletes) == len(ends) and all(delete < end for delete, end in zip(deletes, ends[1:], strict=False)):
        return False
    return all(later - earlier < _TOGETHER * length for earlier, later in itertools.pairwise(ends))
