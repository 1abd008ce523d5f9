"""When a scenario is over."""

import math
from typing import TYPE_CHECKING, Literal

from spotdrill.clock import Timer
from spotdrill.driver.task import LiveTask
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Job, Message, Task
from spotdrill.spec.faults import Send
from spotdrill.spec.fleet import alarm_horizon
from spotdrill.spec.values import format_duration

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

Reason = Literal["settled", "overdue", "starved"]

_VISIBILITY_TIMEOUTS = 3
_LONGEST_DELAY = 900
_WAIT_FOR_TASKS = 2 * 3600  # well past the scheduler's longest back-off
_EXTRA_JOBS = 3  # sent one by one for a point that the first jobs never reached
_MOST_POISON_RECEIVES = 12
_MOST_CRASHES = 15  # in a row, with no job done between
_FEW_MESSAGES = 100
_ERROR_SECONDS = 5.0  # for an SDK to back off and retry
_STARVED_FACTOR = 5  # how much longer a job may take on a loaded machine, while it still wants the CPU
_BACK_OFF = 70  # a worker may wait this long after a call has been refused for a minute


class Ending:
    def __init__(self, drill: "Drill") -> None:
        self._drill = drill
        self._progress_at = 0.0
        self._last_step_at = 0.0
        self._consumer_since: float | None = None
        self._longest_lease = max((queue.visibility_timeout for queue in drill.testbed.queues.values()), default=0.0)
        self._has_delays = False
        self._undone = 0
        self._crashes = 0
        self._extra_jobs = 0
        self._sent_control_job = False
        self._timer: Timer | None = None
        changes_fleet = any(it.do.deploy or it.do.scale or it.do.drought for it in drill.plan.scenario.steps)
        self._awaits_steady = changes_fleet or not drill.testbed.queues or drill.testbed.expect.watches_services
        self._alarm_horizon = alarm_horizon(drill.testbed)
        drill.recorder.subscribe(self._watch)

    def review(self) -> Reason | None:
        """Called before every jump. It may send a job that the scenario needs, or give up on a step."""
        drill, script = self._drill, self._drill.script
        if script.is_acting or script.is_reacting or drill.clock.is_held or drill.points.is_holding:
            return None
        if not (script.is_over or script.awaited) or any(task.is_stopping or task.is_frozen for task in self._tasks):
            return None
        duration = drill.plan.scenario.duration or 0
        if self._alarm_horizon and not duration:
            duration = self._alarm_horizon + (drill.ledger.faults[-1].t if drill.ledger.faults else 0)
        if drill.clock.now() < duration:
            self._wake_at(duration)
            return None
        if drill.workload.is_recurring and (script.is_over or drill.clock.now() < _WAIT_FOR_TASKS):
            return None
        if self._jobs_are_settled():
            return self._with_nothing_left()
        reason, deadline = self._deadline()
        if drill.clock.now() < deadline and self._crashes < _MOST_CRASHES:
            self._wake_at(deadline)
            return None
        if script.awaited:
            self._give_up()
        return reason

    @property
    def _tasks(self) -> list[LiveTask]:
        return list(self._drill.tasks.live.values())

    def _with_nothing_left(self) -> Reason | None:
        drill, awaited = self._drill, self._drill.script.awaited
        if awaited in ("steady", "stopped", "starting", "polling") or (not awaited and self._is_unsteady()):
            deadline = self._tasks_deadline()
            if drill.clock.now() < deadline and self._crashes < _MOST_CRASHES:
                self._wake_at(deadline)
                return None
        elif awaited and drill.clock.now() < self._producers_deadline():
            return None
        elif (awaited or drill.faults.unspent) and self._extra_jobs < _EXTRA_JOBS and drill.testbed.queues:
            self._extra_jobs += 1
            self._send_one()
            return None
        elif self._needs_control_job():
            self._sent_control_job = True
            self._send_one()
            return None
        if awaited:
            self._give_up()
        return "settled"

    def _needs_control_job(self) -> bool:
        """Only a job that does get done can tell a lost one from a `done` that matches nothing."""
        ledger = self._drill.ledger
        is_disturbed = ledger.faults or any(message.is_poison for message in ledger.messages.values())
        if self._sent_control_job or not is_disturbed:
            return False
        if any(map(_may_have_stopped_its_heartbeat, ledger.tasks.values())):
            return True
        return not ledger.evidence_count and any(job.can_finish or _is_gone(job) for job in ledger.undone)

    def _is_unsteady(self) -> bool:
        starting = any(task.is_starting for task in self._tasks)
        return self._awaits_steady and (starting or not self._drill.cluster.steady)

    def _jobs_are_settled(self) -> bool:
        drill = self._drill
        names = {name for task in drill.tasks.all for name in task.caller.polled}
        names.update(it.sqs_name for it in map(drill.testbed.queue_of, drill.testbed.services.values()) if it)
        names.update(it.sqs_name for it in map(drill.testbed.find_queue, drill.testbed.jobs.queues) if it)
        queues = [queue for name, queue in drill.gateway.queues.items() if name in names]
        self._has_delays |= any(queue.delayed for queue in queues)
        if sum(len(queue.messages) for queue in queues) > _FEW_MESSAGES:
            return False
        for queue in queues:
            has_dead_letters = queue.settings.dead_letter_name is not None
            if not all(_has_shown_enough(drill.ledger.messages[id], has_dead_letters) for id in queue.messages):
                return False
        last_work = max(map(self._may_work_until, self._tasks), default=0)
        if drill.clock.now() < last_work:
            self._wake_at(last_work)
        return drill.clock.now() >= last_work

    def _may_work_until(self, task: LiveTask) -> float:
        """With no message left, it may yet retry a call, crash of its error, or finish a job that it has deleted."""
        retries_until = 0 if task.caller.waiting_polls else task.spoiled_at + _ERROR_SECONDS
        if not any(job.can_finish or _is_gone(job) for job in task.entry.owing):
            return retries_until
        longest, lockstep = self._drill.testbed.jobs.longest, self._drill.pace.lockstep
        is_overtime = self._drill.clock.now() >= task.progress_at + longest and lockstep and not lockstep.is_quiet
        return max(retries_until, task.progress_at + longest * (_STARVED_FACTOR if is_overtime else 1))

    def _deadline(self) -> tuple[Reason, float]:
        """Time counts only while a consumer runs, and starts again with each fault and each job done."""
        if self._consumer_since is None and any(task.caller.polled for task in self._tasks):
            self._consumer_since = self._drill.clock.now()
        if self._consumer_since is None:
            return "starved", self._tasks_deadline()
        lease, job = self._longest_lease, self._drill.testbed.jobs.longest
        patience = max(_VISIBILITY_TIMEOUTS * lease, lease + job) + (_LONGEST_DELAY if self._has_delays else 0)
        patience = max(patience, _BACK_OFF if self._drill.faults.call_errors else 0)
        deadline = max(self._consumer_since, self._progress_at) + patience
        if any(task.caller.polled for task in self._tasks):
            return "overdue", deadline
        # Its consumer has crashed. The next must get its turn, and a drought may keep it.
        return "starved", max(deadline, self._tasks_deadline())

    def _tasks_deadline(self) -> float:
        drought_ends = self._drill.cluster.drought_ends_at
        if drought_ends == math.inf:
            return self._progress_at + 2 * max(it.launch_time for it in self._drill.testbed.services.values()) + 60
        if drought_ends is not None:
            self._progress_at = max(self._progress_at, drought_ends)
        return self._progress_at + _WAIT_FOR_TASKS

    def _producers_deadline(self) -> float:
        """A service with timers of its own may yet send the job that reaches the point."""
        waits = (task.ecs.spec.start_timeout for task in self._tasks if task.ecs.spec.clock == "real")
        return max((self._last_step_at + wait for wait in waits), default=0)

    def _wake_at(self, deadline: float) -> None:
        """So that no jump goes past it."""
        if not self._timer or self._timer.callback is None or deadline < self._timer.at:
            self._timer = self._drill.clock.call_at(deadline, lambda: None)

    def _send_one(self) -> None:
        self._drill.background.spawn(self._drill.workload.send(Send(count=1)), holds_clock=True)

    def _give_up(self) -> None:
        script = self._drill.script
        step = script.steps[script.number]
        times = f" {step.nth} times" if step.nth > 1 else ""
        times += f" with {step.call}" if step.call else ""
        times += f" ({step.when})" if step.when else ""
        what = f"no task reached `{step.at}`{times}" if step.point else f"the moment `{step.at}` never came"
        script.give_up(f"{what} in {format_duration(self._drill.clock.now())}")

    def _watch(self, event: Event) -> None:
        ledger = self._drill.ledger
        match event:
            case events.Received():
                self._longest_lease = max(self._longest_lease, event.until - event.t)
                if event.count <= _MOST_POISON_RECEIVES and ledger.messages[event.message].is_poison:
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
        return job.is_done and len(job.evidence) <= len(job.units) * (1 + len(self._drill.ledger.faults))


def _may_have_stopped_its_heartbeat(task: Task) -> bool:
    """A lease lapsed in its drain. Only a job that no stop disturbs can show whether the worker ever extends one."""
    if (noticed_at := task.noticed_at) is None:
        return False
    ended_at = task.ended.t if task.ended else math.inf
    acts = (act for lease in task.leases for act in lease.acts)
    has_extended = any(isinstance(act, events.VisibilityChanged) and not act.releasing for act in acts)
    return not has_extended and any(noticed_at <= lapse.t < ended_at for lease in task.leases for lapse in lease.lapses)


def _is_gone(job: Job) -> bool:
    return job.sent.kind == "slow" and all(message.gone for message in job.messages)


def _has_shown_enough(message: Message, has_dead_letters: bool) -> bool:
    """A poison or slow job never leaves by being done."""
    kinds = {job.sent.kind for job in message.jobs}
    if kinds == {"poison"}:
        return len(message.leases) > (_MOST_POISON_RECEIVES if has_dead_letters else _VISIBILITY_TIMEOUTS)
    if kinds == {"slow"} and len(message.leases) > 1:
        return message.leases[-1].delivered_at is not None and message.leases[-1].task.ended is None
    return False
