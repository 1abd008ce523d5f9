"""Sees that a worker cannot get any job done in this testbed, so that the run need not wait to say so."""

from spotdrill.checks.obstacles import refused_host
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.job_events import Lacked
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Lease
from spotdrill.spec.testbed import Testbed

_FAILURES_FOR_A_LACK = 2  # after one, the worker may yet create the thing and try again
_MOST_CRASHES = 3
_MOST_BAD_RECEIVES = 5  # a loop of them has no wait in it, and so no time to skip
_MOST_RELEASES = 100  # of one message: a worker that hands it straight back never lets time be skipped


class DeadEnds:
    """It watches only until the first fault, poison job, delete or finished job."""

    def __init__(self, testbed: Testbed, journal: Journal) -> None:
        self.lack: str | None = None  # what the worker's jobs keep failing for want of
        self.is_going_round = False  # it crashes or gives up on each job, for no reason that the testbed can see
        self._longest_job, self._ledger = testbed.jobs.longest, journal.ledger
        self._may_crash = "crashed" in testbed.allow
        self._is_watching = True
        self._wanted: dict[str, str] = {}  # by task
        self._failures = self._crashes = self._bad_receives = 0
        journal.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        if not self._is_watching:
            return
        match event:
            case events.FaultFired() | events.Evidence() | events.Deleted() | events.JobSent(kind="poison"):
                self._is_watching, self.lack, self.is_going_round = False, None, False
            case Lacked() if self._ledger.task(event.task).leases and event.lack != "object":
                self._wanted[event.task] = f"the {event.lack} {event.target}"
            case Lacked(action="GetObject") if self._ledger.task(event.task).leases:
                self._wanted.setdefault(event.task, f"an object in {event.target}")
            case events.Refused() if (host := refused_host(event)) and self._ledger.task(event.task).leases:
                self._wanted[event.task] = host
            case events.Refused(action="ReceiveMessage") if event.error.startswith("InvalidParameterValue"):
                self._bad_receives += 1
                if self._bad_receives >= _MOST_BAD_RECEIVES and not self._ledger.leases:
                    self.lack = f"a receive that SQS accepts ({event.error.removesuffix('.')})"
            case events.TaskEnded(by="itself") if any(map(_is_healthy, self._ledger.task(event.task).holding)):
                self._crashes += 1
                self.is_going_round |= self._crashes >= _MOST_CRASHES and not self._may_crash
                self._failed(event.task, _FAILURES_FOR_A_LACK)
            case events.Reappeared() if _is_healthy(lease := self._ledger.leases[event.lease]):
                self.is_going_round |= bool(lease.released) and len(lease.message.leases) >= _MOST_RELEASES
                if lease.released or event.t >= lease.received.t + self._longest_job:  # or it may still be at work
                    self._failed(lease.task.name, 1)

    def _failed(self, task: str, weight: int) -> None:
        if task in self._wanted:
            self._failures += weight
            self.lack = self._wanted[task] if self._failures >= _FAILURES_FOR_A_LACK else None


def _is_healthy(lease: Lease) -> bool:
    return any(job.can_finish for job in lease.message.jobs)
