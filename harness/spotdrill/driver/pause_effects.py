"""Whether the pauses of spotdrill itself can have changed what a scenario shows. Most cannot.

During a pause the clock runs on, no call is answered, no output is read and no fault lands.
Each answer here is what the pauses may have caused, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass

from spotdrill.checks.judge import judge
from spotdrill.history import events
from spotdrill.history.automation_events import InvocationEnded
from spotdrill.history.event import Event
from spotdrill.history.ledger import Lease, Ledger, Task
from spotdrill.history.store import History
from spotdrill.spec.testbed import Testbed

_JITTER = 0.3  # a busy machine takes as much from a worker, so no verdict may rest on less
_SHARE = 0.2  # of a time limit: a worker that loses less and misses it was close to missing it anyway
_SHORTEST_TIMEOUT = 1.0  # of a worker's own
_AIM_SECONDS = 0.5  # from a task's coming to a point until the fault lands
_READING_SECONDS = 0.05  # for what was printed during a pause to be read after it
_GIVING_UP_SECONDS = 3.0  # from a client's timeout until the history shows it
_TIMED_KINDS = {"late", "gap", "downtime", "alarm"}


@dataclass(frozen=True, slots=True)
class Pause:
    start: float  # on the scenario's clock
    end: float
    seconds: float  # of that span, for which spotdrill did not run


class PauseEffects:
    def __init__(self, testbed: Testbed, ledger: Ledger) -> None:
        """The ledger must see each event before `of` does."""
        self.pauses: list[Pause] = []
        self._testbed = testbed
        self._ledger = ledger
        self._heard_at: dict[str, float] = {}
        self._polling_fault_at: float | None = None
        self._straddled: Lease | None = None
        self._ended_in_a_pause = False  # some job did, in the last pause that was more than jitter
        self._now = 0.0

    def add(self, pause: Pause) -> None:
        self.pauses.append(pause)
        if pause.seconds > _JITTER:
            self._ended_in_a_pause = False
            held = (lease for task in self._ledger.tasks.values() for lease in task.holding if _is_in_use(lease))
            self._straddled = self._straddled or next((lease for lease in held if lease.until < pause.end), None)

    def of(self, event: Event) -> str | None:
        self._now = event.t
        match event:
            case events.Replied() | events.Evidence() | events.Deleted() | events.Wrote() if event.task:
                self._heard_at[event.task] = event.t
            case events.FaultFired(point="polling"):
                self._polling_fault_at = event.t
            case events.JobSent() if (fault_at := self._polling_fault_at) is not None:
                self._polling_fault_at = None
                if self._longest_since(fault_at) > _SHORTEST_TIMEOUT:
                    return "a job came too late for the poll that a fault had caught"
        if self._straddled:
            return _lapse(self._straddled)
        return self._effect_on(event) if self.pauses else None

    def at_the_end(self, read_history: Callable[[], History]) -> str | None:
        waiting = (message for job in self._ledger.undone if job.can_finish for message in job.messages)
        if any(not message.gone for message in waiting) and self._follows_a_pause(_GIVING_UP_SECONDS):
            return "the time ran out with jobs still to do"
        harmless = self._harmless_to_expectations()
        if self._testbed.expect.is_timed and self._longest_since(0) > harmless:
            whole = History([*read_history().events, events.Ended(self._now, "settled", 0)])
            for finding in judge(whole, "").findings:
                since = min((self._ledger.jobs[job].sent.t for job in finding.jobs), default=0)
                if finding.kind in _TIMED_KINDS and self._longest_since(since) > harmless:
                    return f"an expectation was broken (`{finding.kind}`)"
        return None

    def _effect_on(self, event: Event) -> str | None:
        match event:
            case events.Evidence(line=int()) if self._longest_since(event.t - _READING_SECONDS) > _JITTER:
                self._ended_in_a_pause = True
            case events.Reappeared():
                lease = self._ledger.leases[event.lease]
                extended = (act.t for act in lease.acts if isinstance(act, events.VisibilityChanged))
                since = max(extended, default=lease.received.t)
                if _is_in_use(lease) and self._took_much_of(since, event.t - since):
                    return _lapse(lease)
            case events.FaultFired() | events.Signalled() | events.TaskEnded(by="kill"):
                return self._late_fault()
            case events.TaskEnded(by="teardown"):
                return self._given_up_on(self._ledger.tasks[event.task], event.t)
            case events.TaskEnded():
                return self._ended(self._ledger.tasks[event.task], event)
            case events.Replied(outcome="abandoned") | events.Unread() | events.GaveUp():
                if self._follows_a_pause(_GIVING_UP_SECONDS):
                    return f"{event.task} hung up on a call"
            case InvocationEnded() if event.outcome != "returned" and self._follows_a_pause(_GIVING_UP_SECONDS):
                return f"{event.function} failed"
        return None

    def _late_fault(self) -> str | None:
        """A job that ends meanwhile is no longer there to be lost."""
        has_slipped = self._longest_since(self._now - _AIM_SECONDS) > _JITTER and self._ended_in_a_pause
        return "a fault landed late" if has_slipped or self._follows_a_pause(_AIM_SECONDS) else None

    def _ended(self, task: Task, ended: events.TaskEnded) -> str | None:
        if (noticed_at := task.noticed_at) is None:
            return f"{task.name} exited" if self._follows_a_pause(_GIVING_UP_SECONDS) else None
        if task.signalled and task.started and not _is_deaf(task):
            since, limit = task.signalled.t, task.started.stop_timeout
            if ended.by == "stop-timeout" and self._took_much_of(since, limit):
                return f"{task.name} was still running at stopTimeout"
            if ended.by == "itself" and ended.t > since + limit and self._lost_since(since + limit) > 0:
                return f"{task.name} was not killed at stopTimeout"
        most_hidden = self._testbed.expect.max_hidden
        for lease in (lease for lease in task.holding if not lease.message.is_poison):
            if (hidden := lease.until - ended.t) > most_hidden:
                if ended.by == "itself" and self._longest_since(noticed_at) > _SHORTEST_TIMEOUT:
                    return f"{task.name} left a message behind"
            elif (lost := self._lost_since(lease.received.t)) > _JITTER and hidden + lost > most_hidden:
                return f"a message that {task.name} left behind came back in time"
        return None

    def _given_up_on(self, task: Task, at: float) -> str | None:
        """A scenario may end once a task with a job has been silent for as long as a job takes."""
        if not (task.started and any(job.can_finish for job in task.owing)) or task.freezes:
            return None
        longest, since = self._testbed.jobs.longest, self._heard_at.get(task.name, at)
        if self._took_much_of(since, longest) and at - since - self._lost_since(since) < longest:
            return f"{task.name} seemed to have stopped working on a job"
        return None

    def _harmless_to_expectations(self) -> float:
        expect = self._testbed.expect
        limits = [limit for limit in (expect.max_delay, expect.max_gap) if limit]
        return max(_JITTER, min([_SHORTEST_TIMEOUT, *(_SHARE * limit for limit in limits)]))

    def _took_much_of(self, since: float, limit: float) -> bool:
        return self._lost_since(since) > max(_JITTER, _SHARE * limit)

    def _follows_a_pause(self, within: float) -> bool:
        return self._longest_since(self._now - within) > _SHORTEST_TIMEOUT

    def _longest_since(self, since: float) -> float:
        return max((pause.seconds for pause in self.pauses if pause.end > since), default=0)

    def _lost_since(self, since: float) -> float:
        return sum(min(pause.seconds, pause.end - since) for pause in self.pauses if pause.end > since)


def _is_in_use(lease: Lease) -> bool:
    """Any other lease runs out whatever spotdrill does."""
    task = lease.task
    return bool(lease.delivered_at) and not (task.ended or task.freezes or lease.released or lease.message.is_poison)


def _is_deaf(task: Task) -> bool:
    processes = task.signalled.processes if task.signalled else ()
    return bool(processes) and processes[0].handles_signal is False and not task.saw_stopped


def _lapse(lease: Lease) -> str:
    return f"a visibility timeout ran out on {lease.task.name}"
