"""Work against the visibility timeout: `overlap`, `late-release`, and evidence that comes too early to be true."""

import itertools
from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job, Lease
from spotdrill.spec.values import format_duration

LEASE_TOO_SHORT = Cause(
    "lease-too-short",
    "work or waiting outlasted the visibility timeout",
    "Extend visibility while a job runs, or raise visibility_timeout above the longest job and the drain.",
)

_LONG_JOB_SECONDS = 0.2
_START_OF_JOB = 0.15  # as a share of its length
_FIRST_JOBS = 3
_SURE_GAP_SECONDS = 1.0

Sign = events.Mentioned | events.Wrote


def overlap(record: Record) -> Iterator[Problem]:
    for message in record.ledger.messages.values():
        for first, second in itertools.combinations(message.leases[:20], 2):
            if first.task is second.task or first.released or first.task.freezes or not first.delivered_at:
                continue
            if (
                second.delivered_at
                and _last_sign_of_work(first) > second.delivered_at
                and not _was_forced(record, first)
            ):
                name = ", ".join(job.id for job in message.jobs) or "a message"
                what = f"{first.task.name} and {second.task.name} both worked on {name}"
                yield Problem("overlap", _why_expired(first), what, message.jobs, first.task)
                break


def late_release(record: Record) -> Iterator[Problem]:
    for lease in record.ledger.leases.values():
        if lease.reappeared and not lease.released and not lease.task.freezes:
            for act in lease.acts:
                if isinstance(act, events.VisibilityChanged) and act.releasing and act.t > lease.until:
                    late = format_duration(act.t - lease.until)
                    what = f"{lease.task.name} released a message {late} after it had come back by itself"
                    yield Problem("late-release", LEASE_TOO_SHORT, what, lease.message.jobs, lease.task)


def early_evidence(record: Record) -> Iterator[Problem]:
    """Faults stretch the time to a delete, so only an undisturbed run can show this."""
    jobs = record.ledger.jobs.values()
    if record.ledger.faults or not record.ledger.evidence_count:
        return
    if not (later := work_after_a_claim(record)) and not all(map(_evidence_came_early, jobs)):
        return
    cause = Cause(
        "probably-a-claim",
        "evidence at the very start of a long job is probably a claim, and would hide a loss",
        "Point `done` at what the worker writes or prints after the work is stored.",
    )
    what = f"{'a' if later else 'every'} job counted as done as soon as it was received"
    yield Problem("early-evidence", cause, what, tuple(jobs))


def work_after_a_claim(record: Record) -> Sign | None:
    """A late sign of work on a job that had counted as done, and been deleted, at its very start.

    Only the first jobs can show it: few mentions are kept, and a run ends with its last delete.
    """
    jobs = () if record.ledger.faults else itertools.islice(record.ledger.jobs.values(), _FIRST_JOBS)
    late = [it for job in jobs if (it := _sign_after_the_delete(record, job))]
    # One short gap may be no more than a loaded machine.
    return next((sign for sign, gap in late if len(late) > 1 or gap > _SURE_GAP_SECONDS), None)


def _sign_after_the_delete(record: Record, job: Job) -> tuple[Sign, float] | None:
    if len(job.leases) != 1 or not (deleted := job.leases[0].deleted):
        return None
    ids = job.ids
    signs: list[Sign] = [it for it in record.ledger.mentions if it.id in ids]
    signs += (it for it in record.events if isinstance(it, events.Wrote) and not ids.isdisjoint(it.ids))
    last = max((it for it in signs if it.task == deleted.task), key=lambda it: it.t, default=None)
    if last and (gap := last.t - deleted.t) > _LONG_JOB_SECONDS and _evidence_came_early(job, last.t):
        return last, gap
    return None


def _why_expired(lease: Lease) -> Cause:
    task = lease.task
    acts = (act for it in task.leases for act in it.acts)
    beats = [act.t for act in acts if isinstance(act, events.VisibilityChanged) and not act.releasing]
    # One beat may have been on its way when the notice came.
    if not beats or task.noticed_at is None or task.noticed_at > lease.until:
        return LEASE_TOO_SHORT
    if sum(t > task.noticed_at for t in beats) > 1:
        return LEASE_TOO_SHORT
    return Cause(
        "heartbeat-stops-early",
        "the worker stopped extending visibility when it was told to stop, and went on with the job",
        "Keep the heartbeat going until the job is deleted or released.",
    )


def _last_sign_of_work(lease: Lease) -> float:
    """Until its task was given the message again."""
    again = (it.received.t for it in lease.message.leases if it.task is lease.task and it.received.t > lease.received.t)
    before = next(again, float("inf"))
    done = (it.t for job in lease.message.jobs for it in job.evidence if it.task == lease.task.name and it.t < before)
    return max([0, *done, *(act.t for act in lease.acts)])


def _was_forced(record: Record, lease: Lease) -> bool:
    return any(it.fault == "redeliver" and lease.received.t <= it.t <= lease.until for it in record.ledger.faults)


def _evidence_came_early(job: Job, ended_at: float | None = None) -> bool:
    lease = job.leases[0] if job.leases else None
    if not (lease and lease.delivered_at and lease.deleted and job.done_at):
        return False
    length = (ended_at or lease.deleted.t) - lease.delivered_at
    return length > _LONG_JOB_SECONDS and job.done_at - lease.delivered_at < _START_OF_JOB * length
