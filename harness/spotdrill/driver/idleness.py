"""When no task could be working, so that the clock may jump. A wrong yes here is a wrong verdict."""

import time
from typing import TYPE_CHECKING

from spotdrill.driver.task import LiveTask

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_NEXT_CALL_SECONDS = 0.25  # after a reply, before a task with no poll open is taken to be asleep
_ERROR_SECONDS = 5.0  # for an SDK to back off and retry
_POISON_SECONDS = 1.0  # for a task that has gone back to polling to finish failing
_UNMATCHED_SECONDS = 4.0  # for a first piece of evidence, once the worker has deleted every message or been refused
_SHORTEST_WORK = 0.1
_STARVED_FACTOR = 5  # how much longer a job may take on a loaded machine, while it still wants the CPU


class Idleness:
    def __init__(self, drill: "Drill") -> None:
        self._drill = drill

    def all_idle(self) -> bool:
        drill = self._drill
        if drill.script.is_acting or drill.points.is_holding:
            return False
        return all(self._is_idle(task) for task in drill.tasks.live.values())

    def may_be_working(self, task: LiveTask) -> bool:
        """It holds a message or owes a job, and has not been silent for longer than a job takes."""
        if task.is_frozen or not (task.entry.holding or task.entry.owing):
            return False
        silence, allowance = time.monotonic() - task.progress_at, self._allowance(task)
        return silence < allowance or (silence < _STARVED_FACTOR * allowance and task.running.is_busy())

    def is_reacting_to_an_error(self, task: LiveTask) -> bool:
        """Its retry, or its crash, is still to come."""
        return not task.caller.waiting_polls and time.monotonic() - task.spoiled_at < _ERROR_SECONDS

    def _is_idle(self, task: LiveTask) -> bool:
        caller = task.caller
        if task.is_frozen:
            return True
        if task.is_starting or task.ecs.spec.clock == "real" or caller.open_calls > caller.waiting_polls:
            return False
        if task.is_stopping and (task.reads_metadata or (task.entry.signalled and not task.ignores_signal)):
            return False
        if not caller.waiting_polls:
            is_awaited = task.is_consumer and self._drill.script.awaited == "polling"
            is_between_calls = time.monotonic() - caller.replied_at < _NEXT_CALL_SECONDS
            if is_awaited or is_between_calls or self.is_reacting_to_an_error(task):
                return False
        queues = self._drill.gateway.queues
        has_work_waiting = any(name in queues and queues[name].has_deliverable for name in caller.polled)
        return not has_work_waiting and not self.may_be_working(task)

    def _allowance(self, task: LiveTask) -> float:
        entry, longest = task.entry, self._drill.testbed.jobs.longest
        only_poison = all(job.sent.kind == "poison" for job in entry.owing)
        if only_poison and all(lease.message.is_poison for lease in entry.holding) and task.caller.empty_polls:
            return min(longest, _POISON_SECONDS)
        if not self._drill.ledger.evidence_count and self._seems_set_up_wrongly(task):
            return min(longest, _UNMATCHED_SECONDS)
        return longest

    def _seems_set_up_wrongly(self, task: LiveTask) -> bool:
        """With no evidence at all the verdict is inconclusive, so giving up early can cost no more than that."""
        if not task.caller.empty_polls:
            return False
        if task.entry.holding:
            return bool(task.entry.refusals)
        spans = (it.deleted.t - it.delivered_at for it in task.entry.leases if it.deleted and it.delivered_at)
        return self._drill.testbed.jobs.max_duration is None or all(span > _SHORTEST_WORK for span in spans)
