"""Evidence that comes too early to be true: `early-evidence`."""

import itertools
from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Job

_LONG_JOB_SECONDS = 0.2
_START_OF_JOB = 0.15  # as a share of its length
_FIRST_JOBS = 3
_SURE_GAP_SECONDS = 1.0

Sign = events.Mentioned | events.Wrote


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


def _evidence_came_early(job: Job, ended_at: float | None = None) -> bool:
    lease = job.leases[0] if job.leases else None
    if not (lease and lease.delivered_at and lease.deleted and job.done_at):
        return False
    length = (ended_at or lease.deleted.t) - lease.delivered_at
    return length > _LONG_JOB_SECONDS and job.done_at - lease.delivered_at < _START_OF_JOB * length
