"""Decides when a scenario is over. It only decides: the drill acts on the answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from spotdrill.driver.call_errors import CallErrors
from spotdrill.driver.dead_ends import DeadEnds
from spotdrill.driver.patience import MOST_POISON_RECEIVES, VISIBILITY_TIMEOUTS, WAIT_FOR_TASKS, Patience
from spotdrill.driver.script import Script
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.ecs.cluster import Cluster
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.history.ledger import Job, Message, Task
from spotdrill.load.plan import Plan
from spotdrill.spec.fleet import alarm_horizon, consumers_of
from spotdrill.sqs.queue import Queue

Reason = Literal["settled", "overdue", "starved"]

_EXTRA_JOBS = 3  # sent one by one for a point that the first jobs never reached
_FEW_MESSAGES = 100
_ERROR_SECONDS = 5.0  # for an SDK to back off and retry
_STARVED_FACTOR = 5  # how much longer a job may take on a loaded machine, while it still wants the CPU


@dataclass(frozen=True)
class Wait:
    until: float = math.inf  # no jump may go past this


@dataclass(frozen=True)
class CannotWork:
    why: str


@dataclass
class Ending:
    plan: Plan
    script: Script
    tasks: Tasks
    errors: CallErrors
    cluster: Cluster
    queues: Mapping[str, Queue]
    journal: Journal

    def __post_init__(self) -> None:
        testbed = self._testbed = self.plan.testbed
        self._clock, self._ledger = self.journal.clock, self.journal.ledger
        self._patience = Patience(testbed, self.tasks, self.cluster, self.journal)
        self._dead_ends = DeadEnds(testbed, self.journal)
        self._extra_jobs, self._has_control_job = 0, False
        changes_fleet = any(step.do.deploy or step.do.scale or step.do.drought for step in self.plan.scenario.steps)
        self._awaits_steady = changes_fleet or not testbed.queues or testbed.expect.watches_services
        self._alarm_horizon = alarm_horizon(testbed)
        fed = (*map(testbed.queue_of, testbed.services.values()), *map(testbed.find_queue, testbed.jobs.queues))
        self._job_queues = {queue.sqs_name for queue in fed if queue}

    def decide(self) -> Wait | CannotWork | Literal["send-a-job"] | Reason:
        """Asked before every jump."""
        script, now = self.script, self._clock.now()
        if script.is_open or script.is_busy or self._clock.is_held or not (script.is_over or script.awaited):
            return Wait()
        if lack := self._dead_ends.lack:
            return CannotWork(f"The worker gets no job done without {lack}, so nothing was tested.")
        if self._dead_ends.is_going_round:
            return self._patience.for_jobs(may_back_off=False)[0]
        if any(task.is_stopping or task.is_frozen for task in self.tasks):
            return Wait()
        if now < (duration := self._least_duration()):
            return Wait(duration)
        if script.is_recurring and (script.is_over or now < WAIT_FOR_TASKS):
            return Wait()
        quiet_at = max(map(self._may_work_until, self.tasks), default=0) if self._queues_are_settled() else math.inf
        if now >= quiet_at:
            return self._with_nothing_left()
        reason, deadline = self._patience.for_jobs(may_back_off=self.errors.has_call_error)
        if self._patience.lasts_until(deadline):
            return Wait(min(quiet_at, deadline))
        lacks_evidence = self._testbed.done and not self._ledger.evidence_count
        return "send-a-job" if reason == "overdue" and lacks_evidence and self._takes_control_job() else reason

    def _least_duration(self) -> float:
        """An alarm needs time to react to the last fault."""
        last_fault_at = self._ledger.faults[-1].t if self._ledger.faults else 0
        return self.plan.scenario.duration or (self._alarm_horizon and self._alarm_horizon + last_fault_at)

    def _with_nothing_left(self) -> Wait | Literal["send-a-job", "settled"]:
        awaited = self.script.awaited
        if awaited in ("starting", "polling") and self._is_asleep() and self._extra_jobs < _EXTRA_JOBS:
            self._extra_jobs += 1
            return "send-a-job"
        if awaited in ("steady", "stopped", "starting", "polling") or (not awaited and self._is_unsteady()):
            deadline = self._patience.for_tasks()
            return Wait(deadline) if self._patience.lasts_until(deadline) else "settled"
        if awaited and self._clock.now() < self._patience.for_producers():
            return Wait()
        if (awaited or self.errors.unspent) and self._extra_jobs < _EXTRA_JOBS and self._testbed.queues:
            self._extra_jobs += 1
            return "send-a-job"
        return "send-a-job" if self._takes_control_job() else "settled"

    def _takes_control_job(self) -> bool:
        """True at most once."""
        is_due = not self._has_control_job and self._needs_control_job()
        self._has_control_job |= is_due
        return is_due

    def _is_asleep(self) -> bool:
        """The jobs' consumers are scaled to zero, so no task comes until a job does."""
        consumers = consumers_of(self._testbed, self._testbed.main_service)
        return bool(self._testbed.queues) and not any(self.cluster.services[name].desired for name in consumers)

    def _needs_control_job(self) -> bool:
        """Only a job that does get done can tell a lost one from a `done` that matches nothing."""
        ledger = self._ledger
        if not (ledger.faults or any(message.is_poison for message in ledger.messages.values())):
            return False
        if any(map(_may_have_stopped_its_heartbeat, ledger.tasks.values())):
            return True
        return not ledger.evidence_count and any(map(_may_yet_be_done, ledger.undone))

    def _is_unsteady(self) -> bool:
        return self._awaits_steady and (any(task.is_starting for task in self.tasks) or not self.cluster.steady)

    def _queues_are_settled(self) -> bool:
        names = self._job_queues.union(*(task.caller.polled for task in self.tasks.all))
        queues = [queue for name, queue in self.queues.items() if name in names]
        self._patience.has_seen_delays |= any(queue.delayed for queue in queues)
        return sum(len(queue.messages) for queue in queues) <= _FEW_MESSAGES and all(
            _has_shown_enough(self._ledger.messages[id], queue) for queue in queues for id in queue.messages
        )

    def _may_work_until(self, task: LiveTask) -> float:
        """With no message left, it may yet retry a call, crash of its error, or finish a job that it has deleted."""
        retries_until = 0 if task.caller.waiting_polls else task.spoiled_at + _ERROR_SECONDS
        if not any(map(_may_yet_be_done, task.entry.owing)):
            return retries_until
        longest = self._testbed.jobs.longest
        is_overtime = self._clock.now() >= task.progress_at + longest and task.may_want_cpu
        return max(retries_until, task.progress_at + longest * (_STARVED_FACTOR if is_overtime else 1))


def _may_have_stopped_its_heartbeat(task: Task) -> bool:
    """A lease lapsed in its drain. Only a job that no stop disturbs can show whether the worker ever extends one."""
    if (noticed_at := task.noticed_at) is None:
        return False
    ended_at = task.ended.t if task.ended else math.inf
    acts = (act for lease in task.leases for act in lease.acts)
    has_extended = any(isinstance(act, events.VisibilityChanged) and not act.releasing for act in acts)
    return not has_extended and any(noticed_at <= lapse.t < ended_at for lease in task.leases for lapse in lease.lapses)


def _may_yet_be_done(job: Job) -> bool:
    """A slow job counts only once its message is gone, since it would otherwise be waited for on each delivery."""
    return job.can_finish or (job.sent.kind == "slow" and all(message.gone for message in job.messages))


def _has_shown_enough(message: Message, queue: Queue) -> bool:
    """A poison or slow job never leaves by being done."""
    kinds = {job.sent.kind for job in message.jobs}
    if kinds == {"poison"}:
        return len(message.leases) > (MOST_POISON_RECEIVES if queue.settings.dead_letter_name else VISIBILITY_TIMEOUTS)
    if kinds == {"slow"} and len(message.leases) > 1:
        return message.leases[-1].delivered_at is not None and message.leases[-1].task.ended is None
    return False
