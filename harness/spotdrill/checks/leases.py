"""Work against the visibility timeout: `overlap`, `late-release` and `lease-too-long`."""

from collections.abc import Iterator

from spotdrill.checks.lease_causes import (
    extensions,
    lapse_under_work,
    last_sign_of_work,
    name_of_setting,
    setting_of,
    why_expired,
)
from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history import events
from spotdrill.history.ledger import Lease
from spotdrill.spec.values import format_duration

# A dead task's job waits too long if it waits for longer than both of these.
_LONG_WAIT = 15 * 60
_JOB_LENGTHS = 10


def overlap(record: Record) -> Iterator[Problem]:
    """A rival may take a job whose lease has lapsed, whether or not this run had one to hand."""
    for message in record.ledger.messages.values():
        for lease in message.leases[:20]:
            if lapse := lapse_under_work(record, lease):
                name, until = _name(lease), last_sign_of_work(lease)
                rivals = (other for other in message.leases if other.task is not lease.task and other.delivered_at)
                rival = next((other.task for other in rivals if lapse.t <= other.received.t < until), None)
                what = (
                    f"{lease.task.name} and {rival.name} both worked on {name}"
                    if rival
                    else f"{name} was visible again while {lease.task.name} still worked on it"
                )
                yield Problem("overlap", why_expired(record, lease), what, message.jobs, lease.task)
                break


def late_release(record: Record) -> Iterator[Problem]:
    for lease in record.ledger.leases.values():
        if lease.lapses and not lease.task.freezes and not lease.moved_by:
            releases = (act for act in lease.acts if isinstance(act, events.VisibilityChanged) and act.releasing)
            if (release := next(releases, None)) and (late := release.t - lease.lapses[0].t) > 0:
                what = f"{lease.task.name} released a message {format_duration(late)} after it had come back by itself"
                yield Problem("late-release", why_expired(record, lease), what, lease.message.jobs, lease.task)


def too_long(record: Record) -> Iterator[Problem]:
    """A task that had notice should have released its jobs, which is `stranded`."""
    for task in record.ledger.tasks.values():
        if not task.ended or task.ended.by == "teardown" or task.noticed_at is not None:
            continue
        for lease in task.leases:
            wait = lease.until - task.ended.t
            if (
                wait > _LONG_WAIT
                and not (lease.released or lease.moved_by)
                and wait > _JOB_LENGTHS * _job_length(record)
            ):
                what = f"{task.name} died, and {_name(lease)} stayed hidden for another {format_duration(wait)}"
                yield Problem("lease-too-long", _why_too_long(lease), what, lease.message.jobs, task)


def _job_length(record: Record) -> float:
    spans = (lease.deleted.t - lease.received.t for lease in record.ledger.leases.values() if lease.deleted)
    return max([record.testbed.jobs.longest, *spans])


def _why_too_long(lease: Lease) -> Cause:
    if beats := extensions(lease):
        text = f"the worker extends a message by {format_duration(beats[-1].timeout)}, far longer than a job takes"
        return Cause("lease-too-long", text, "Extend by a few minutes at a time.")
    fix = f"Lower {name_of_setting(lease)} to a few times a job's length."
    return Cause("lease-too-long", f"{setting_of(lease)} is far longer than a job takes", fix)


def _name(lease: Lease) -> str:
    return ", ".join(job.id for job in lease.message.jobs) or "a message"
