"""Chooses the calls that a `call-error` spoils."""

from dataclasses import dataclass

from spotdrill.gateway.intent import Intent
from spotdrill.history.ledger import Ledger
from spotdrill.spec.faults import CallError, is_call

# A worker's own retries are refused too, but not for so long that its back-off would look like a hang.
_MOST_REFUSALS = 10
_LONGEST_REFUSAL = 60


@dataclass
class _Struck:
    task: str
    intent: Intent
    at: float
    deliveries: int
    times: int = 1


class PendingCallError:
    def __init__(self, step: int, fault: CallError, victims: set[str] | None, ledger: Ledger) -> None:
        """`victims` is None for any task."""
        self.step, self.fault, self.victims = step, fault, victims
        self._ledger = ledger
        self._to_pass = fault.nth - 1
        self._struck: _Struck | None = None

    @property
    def is_spent(self) -> bool:
        return self._struck is not None

    def spoils(self, task: str, intent: Intent, now: float) -> bool:
        """Call it once for each call that a victim makes."""
        if not is_call(self.fault.call, intent.name):
            return False
        if self._struck:
            return self._refuses_again(self._struck, task, intent, now)
        self._to_pass -= 1
        if self._to_pass >= 0 or (self.fault.kind == "partial" and not intent.is_batch):
            return False
        self._struck = _Struck(task, intent, now, self._deliveries(task, intent))
        return True

    def _refuses_again(self, struck: _Struck, task: str, intent: Intent, now: float) -> bool:
        """A retry is the same call about the same work, before that work has been delivered anew."""
        first = struck.intent
        if self.fault.kind != "refused" or is_call("sqs:ReceiveMessage", intent.name):
            return False
        if struck.times >= _MOST_REFUSALS or now > struck.at + _LONGEST_REFUSAL:
            return False
        is_same_call = (task, intent.name, intent.shape) == (struck.task, first.name, first.shape)
        is_same_work = intent.ids == first.ids or not set(first.ids).isdisjoint(intent.ids)
        if is_retry := is_same_call and is_same_work and self._deliveries(task, first) == struck.deliveries:
            struck.times += 1
        return is_retry

    def _deliveries(self, task: str, intent: Intent) -> int:
        """Of the call's jobs; or to its task, where the call names none."""
        jobs = {job for id in intent.ids if (job := self._ledger.job_of.get(id))}
        return sum(len(job.leases) for job in jobs) if jobs else len(self._ledger.task(task).leases)
