"""What the team ruled out under `expect.never`: `forbidden`."""

from collections.abc import Iterator

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.history.job_events import Forbidden
from spotdrill.history.ledger import Lease

_IN_A_SHUTDOWN = Cause(
    "shutdown-taken-for-failure",
    "the worker did this as it was being stopped, as if the job itself had failed",
    "Tell a shutdown from a failure: release the message, and leave the job for the next task.",
)
_AFTER_AN_ERROR = Cause(
    "error-taken-for-failure",
    "the worker did this after a call went wrong that a later delivery would have got through",
    "Leave the message to return after an error that may pass. Give up only in the dead-letter queue.",
)
_ON_REDELIVERY = Cause(
    "redelivery-taken-for-failure",
    "the worker did this when it was given a job for a second time",
    "Expect to find a job begun or finished by an earlier delivery, and carry on from there.",
)
_BROKEN = Cause("rule-broken", "it happened with no fault to explain it", "Mend the worker, or narrow the rule.")


def forbidden(record: Record) -> Iterator[Problem]:
    """A poison job may well be marked as failed, so what is about those alone breaks no rule."""
    for event in (event for event in record.events if isinstance(event, Forbidden)):
        jobs = record.ledger.named(event.ids)
        leases = (
            [lease for job in jobs for lease in job.leases] if jobs else record.ledger.task(event.task or "").leases
        )
        leases = _last_delivery([lease for lease in leases if lease.delivered_at is not None], event)
        if all(job.sent.kind == "poison" for job in jobs) if jobs else any(lease.message.is_poison for lease in leases):
            continue
        task = record.ledger.tasks[event.task] if event.task else leases[-1].task if leases else None
        what = f"{event.task} printed {event.text!r}" if event.task else f"the `check` printed {event.ids[0]}"
        is_stopping = task is not None and task.noticed_at is not None and task.noticed_at <= event.t
        cause = _IN_A_SHUTDOWN if is_stopping else _why(record, leases)
        yield Problem("forbidden", cause, f"{what}, which `expect.never` rules out", tuple(jobs), task, (event,))


def _last_delivery(leases: list[Lease], event: Forbidden) -> list[Lease]:
    """A check runs just after a delivery has ended, when a rival may already have the message."""
    before = [lease for lease in leases if lease.received.t <= event.t and event.task in (None, lease.task.name)]
    ended = [] if event.task else [lease for lease in before if lease.until <= event.t or lease.task.noticed_at]
    last = max(ended or before, key=lambda lease: lease.received.t, default=None)
    return [lease for lease in before if last and lease.reply is last.reply]


def _why(record: Record, leases: list[Lease]) -> Cause:
    if any(map(record.errors_during, leases)):
        return _AFTER_AN_ERROR
    return _ON_REDELIVERY if any(lease is not lease.message.leases[0] for lease in leases) else _BROKEN
