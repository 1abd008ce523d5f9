"""What a checker is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

from spotdrill.checks.result import Severity
from spotdrill.history.ecs_events import ScalingBlocked
from spotdrill.history.event import Event
from spotdrill.history.events import Began, Ended, FaultFired
from spotdrill.history.job_events import PartDone
from spotdrill.history.ledger import Job, Lease, Ledger, Task
from spotdrill.spec.expect import Kind
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.testbed import Testbed


@dataclass(frozen=True)
class Record:
    """A whole history, read."""

    events: list[Event]
    began: Began
    ended: Ended | None
    testbed: Testbed
    scenario: Scenario

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.testbed.done is not None, self.events)

    @cached_property
    def errors(self) -> list[FaultFired]:
        """The faults that spoiled a call."""
        kinds = ("sqs-error", "write-error", "call-error", "dependency-down")
        return [fault for fault in self.ledger.faults if fault.fault in kinds]

    @cached_property
    def parts_done(self) -> dict[Job, list[PartDone]]:
        found: dict[Job, list[PartDone]] = {}
        for event in self.events:
            if isinstance(event, PartDone) and event.id in self.ledger.job_of:
                found.setdefault(self.ledger.job_of[event.id], []).append(event)
        return found

    @cached_property
    def scaling_blocks(self) -> list[ScalingBlocked]:
        return [event for event in self.events if isinstance(event, ScalingBlocked)]

    def errors_during(self, lease: Lease) -> list[FaultFired]:
        own = (fault for fault in self.errors if lease.task.name in fault.tasks)
        return [fault for fault in own if lease.received.t <= fault.t <= lease.until]

    @property
    def ran_its_course(self) -> bool:
        """Only then can something that did not happen be held against the worker."""
        return self.ended is not None and self.ended.reason in ("settled", "overdue", "starved")


@dataclass(frozen=True, slots=True)
class Cause:
    code: str
    text: str
    fix: str


@dataclass(frozen=True, slots=True)
class Problem:
    """One instance. Those of one kind and cause become one finding."""

    kind: Kind
    cause: Cause
    what: str
    jobs: tuple[Job, ...] = ()
    task: Task | None = None
    events: tuple[Event, ...] = ()  # for the timeline, beside those of its job and task
    severity: Severity | None = None  # where the circumstances set it apart from its kind
