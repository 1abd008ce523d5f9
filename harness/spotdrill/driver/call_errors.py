"""Faults that wait for a call to spoil: `sqs-error`, `write-error`, `call-error` and `dependency-down`."""

from dataclasses import dataclass

from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.gateway.caller import Caller, CallKind
from spotdrill.gateway.intent import Intent
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.spec.faults import CallError, DependencyDown, SqsError, WriteError, is_call

# A worker's own retries are refused too, but not for so long that its back-off would look like a hang.
_MOST_REFUSALS = 10
_LONGEST_REFUSAL = 60
_KEPT_DROPS = 200  # of one outage


@dataclass
class _Struck:
    task: str
    intent: Intent
    at: float
    deliveries: int


@dataclass
class Pending:
    step: int
    name: str
    fault: SqsError | WriteError | CallError | DependencyDown
    victims: set[str] | None  # None for any task
    spoiled: int = 0  # calls
    seen: int = 0  # calls of the name that a `call-error` waits for
    first: _Struck | None = None
    began: float = 0.0


class CallErrors:
    def __init__(self, tasks: Tasks, journal: Journal, has_queues: bool) -> None:
        self.pending: list[Pending] = []
        self._tasks, self._journal, self._has_queues = tasks, journal, has_queues

    @property
    def has_call_error(self) -> bool:
        return any(isinstance(error.fault, CallError | DependencyDown) for error in self.pending)

    @property
    def unspent(self) -> list[Pending]:
        return [error for error in self.pending if not error.spoiled]

    def sqs_error(self, caller: Caller, kind: CallKind, is_batch: bool) -> SqsError | None:
        for error in self._aimed_at(caller):
            if not isinstance(fault := error.fault, SqsError) or error.spoiled >= fault.count or kind == "other":
                continue
            if fault.on in ("any", kind) and (is_batch or fault.kind != "partial-batch"):
                self._spend(error, caller, f"{fault.kind} on {kind}")
                return fault
        return None

    def write_error(self, caller: Caller) -> int | None:
        for error in self._aimed_at(caller):
            if isinstance(fault := error.fault, WriteError) and error.spoiled < fault.count:
                self._spend(error, caller, str(fault.status))
                return fault.status
        return None

    def call_error(self, caller: Caller, intent: Intent) -> CallError | None:
        """Ask once for each call, since it counts them."""
        task = self._tasks.live.get(caller.name)
        for error in self._aimed_at(caller):
            if task and isinstance(fault := error.fault, CallError) and self._spoils(error, fault, task, intent):
                spoiled = events.SpoiledCall(intent.name, fault.kind, intent.ids)
                self._spend(error, caller, f"{fault.kind} on {intent.name}", spoiled)
                return fault
        return None

    def meets_outage(self, caller: Caller, dependency: str, opened_at: float, intent: Intent | None) -> bool:
        """A connection from before an outage fails at its next use, however late, as after a failover."""
        for error in self._aimed_at(caller):
            fault = error.fault
            if (
                isinstance(fault, DependencyDown)
                and fault.name == dependency
                and opened_at < error.began + fault.duration
            ):
                if error.spoiled < _KEPT_DROPS:
                    name, ids = (intent.name, intent.ids) if intent else (dependency, ())
                    self._spend(error, caller, f"on {name}", events.SpoiledCall(name, "refused", ids))
                return True
        return False

    def _aimed_at(self, caller: Caller) -> list[Pending]:
        return [error for error in self.pending if caller.name in (error.victims or self._tasks.live)]

    def _spend(self, error: Pending, caller: Caller, detail: str, call: events.SpoiledCall | None = None) -> None:
        error.spoiled += 1
        if task := self._tasks.live.get(caller.name):
            task.spoiled_at = self._journal.clock.now()
        self._journal.note(events.FaultFired, error.step, error.name, None, (caller.name,), detail, call)

    def _spoils(self, error: Pending, fault: CallError, task: LiveTask, intent: Intent) -> bool:
        if not (is_call(fault.call, intent.name) and (error.victims or task.is_consumer or not self._has_queues)):
            return False
        if error.first:
            refuses = fault.kind == "refused" and not is_call("sqs:ReceiveMessage", intent.name)
            return refuses and error.spoiled < _MOST_REFUSALS and self._is_retry(error.first, task, intent)
        error.seen += 1
        if error.seen >= fault.nth and (intent.is_batch or fault.kind != "partial"):
            error.first = _Struck(task.name, intent, self._journal.clock.now(), self._deliveries(task, intent))
        return error.first is not None

    def _is_retry(self, struck: _Struck, task: LiveTask, intent: Intent) -> bool:
        """A retry is the same call about the same work, before that work has been delivered anew."""
        first, is_soon = struck.intent, self._journal.clock.now() <= struck.at + _LONGEST_REFUSAL
        is_same_call = (task.name, intent.name, intent.shape) == (struck.task, first.name, first.shape)
        is_same_work = intent.ids == first.ids or not set(first.ids).isdisjoint(intent.ids)
        return is_soon and is_same_call and is_same_work and self._deliveries(task, first) == struck.deliveries

    def _deliveries(self, task: LiveTask, intent: Intent) -> int:
        """Of the call's jobs; or to its task, where the call names none."""
        jobs = self._journal.ledger.named(intent.ids)
        return sum(len(job.leases) for job in jobs) if jobs else len(task.entry.leases)
