"""How long a scenario waits for work that is not getting done, and for tasks that do not come."""

import math
from typing import Literal

from spotdrill.driver.tasks import Tasks
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.health import time_to_replace
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Job
from spotdrill.spec.testbed import Testbed

VISIBILITY_TIMEOUTS = 3
WAIT_FOR_TASKS = 2 * 3600  # well past the scheduler's longest back-off
MOST_POISON_RECEIVES = 12
_LONGEST_DELAY = 900
_LONGEST_UNSTATED_JOB = 3600
_MOST_CRASHES = 15  # in a row, with no job done between
_BACK_OFF = 70  # a worker may wait this long after a call has been refused for a minute


class Patience:
    def __init__(self, testbed: Testbed, tasks: Tasks, cluster: Cluster, journal: Journal) -> None:
        self.has_seen_delays = False
        self._testbed, self._tasks, self._cluster = testbed, tasks, cluster
        self._clock, self._ledger = journal.clock, journal.ledger
        self._progress_at = self._last_step_at = self._longest_job = 0.0
        self._consumer_since: float | None = None
        self._longest_lease = max((queue.visibility_timeout for queue in testbed.queues.values()), default=0.0)
        self._undone = self._crashes = 0
        self._time_to_replace = max(map(time_to_replace, testbed.services.values()))  # a task that has hung
        journal.subscribe(self._on_event)

    def lasts_until(self, deadline: float) -> bool:
        """Whether to go on waiting. A loop of crashes ends the wait early."""
        return self._clock.now() < deadline and self._crashes < _MOST_CRASHES

    def for_jobs(self, may_back_off: bool) -> tuple[Literal["overdue", "starved"], float]:
        """Time counts only while a consumer runs, and starts again with each fault and each job done."""
        has_consumer = any(task.caller.polled for task in self._tasks)
        if self._consumer_since is None and has_consumer:
            self._consumer_since = self._clock.now()
        if self._consumer_since is None:
            return "starved", self.for_tasks()
        lease, job = self._longest_lease, self._job_seconds()
        seconds = max(VISIBILITY_TIMEOUTS * lease, lease + job) + (_LONGEST_DELAY if self.has_seen_delays else 0)
        seconds += self._time_to_replace
        deadline = max(self._consumer_since, self._progress_at) + max(seconds, _BACK_OFF if may_back_off else 0)
        # If its consumer has crashed, the next must get its turn, and a drought may keep it.
        return ("overdue", deadline) if has_consumer else ("starved", max(deadline, self.for_tasks()))

    def for_tasks(self) -> float:
        drought_ends = self._cluster.drought_ends_at
        if drought_ends == math.inf:
            return self._progress_at + 2 * max(service.launch_time for service in self._testbed.services.values()) + 60
        if drought_ends is not None:
            self._progress_at = max(self._progress_at, drought_ends)
        return self._progress_at + WAIT_FOR_TASKS

    def for_producers(self) -> float:
        """A service with timers of its own may yet send the job that reaches the point."""
        waits = (task.ecs.spec.start_timeout for task in self._tasks if task.ecs.spec.clock == "real")
        return max((self._last_step_at + wait for wait in waits), default=0)

    def _job_seconds(self) -> float:
        """With no `max_duration`, the first job may take long, if the wait is cheap. The rest are measured by it."""
        jobs = self._testbed.jobs
        if jobs.max_duration is not None:
            return jobs.max_duration
        if self._ledger.evidence_count or not self._clock.is_mostly_skipped:
            return max(jobs.longest, 2 * self._longest_job)
        owed = ((task.entry, job) for task in self._tasks for job in task.entry.owing if job.can_finish)
        is_at_first_try = any(sum(lease.task is task for lease in job.leases) == 1 for task, job in owed)
        return _LONGEST_UNSTATED_JOB if is_at_first_try else jobs.longest

    def _on_event(self, event: Event) -> None:
        ledger = self._ledger
        if isinstance(event, events.Evidence) and (job := ledger.job_of.get(event.id)) and job.leases:
            self._longest_job = max(self._longest_job, event.t - job.leases[-1].received.t)
        match event:
            case events.Received():
                self._longest_lease = max(self._longest_lease, event.until - event.t)
                if event.count <= MOST_POISON_RECEIVES and ledger.messages[event.message].is_poison:
                    self._progress_at = max(self._progress_at, event.t)
            case events.VisibilityChanged(outcome="applied"):
                self._longest_lease = max(self._longest_lease, event.timeout)
            case events.Evidence() | events.Deleted() | events.JobSent() if len(ledger.undone) != self._undone:
                self._undone, self._crashes = len(ledger.undone), 0
                self._progress_at = max(self._progress_at, event.t)
            case events.Evidence() if (job := ledger.job_of.get(event.id)) and self._is_redone_for_a_fault(job):
                self._progress_at = max(self._progress_at, event.t)
            case events.TaskEnded(by="itself" | "out-of-memory") if ledger.tasks[event.task].noticed_at is None:
                self._crashes += 1
            case events.FaultFired() | events.TaskEnded():
                self._last_step_at = event.t
                self._progress_at, self._consumer_since = max(self._progress_at, event.t), None

    def _is_redone_for_a_fault(self, job: Job) -> bool:
        """Each fault may make a job be done once more. One that comes back for ever is no progress."""
        return job.is_done and len(job.evidence) <= len(job.units) * (1 + len(self._ledger.faults))
