"""Where the gateway calls in. Each of its questions goes to the part that can answer it."""

from spotdrill.driver.call_errors import CallErrors
from spotdrill.driver.holds import Holds
from spotdrill.driver.job_ids import JobIds
from spotdrill.driver.tasks import Tasks
from spotdrill.evidence.witness import Witness
from spotdrill.gateway.caller import Call, Caller
from spotdrill.gateway.intent import Intent
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.load.plan import Plan
from spotdrill.spec.faults import is_call
from spotdrill.spec.scenario import CALL_POINTS, Point

_KEPT_CALLS = 20_000  # a job's last call comes after one for each of its items
_KEPT_FOR_READERS = 2000  # of calls that no fault will be aimed at, and that only the report shows
_KEPT_RECEIVES = 3


class DrillHooks:
    """`gateway.caller.Hooks` says what each means."""

    def __init__(
        self, plan: Plan, tasks: Tasks, holds: Holds, errors: CallErrors, ids: JobIds, witness: Witness, log: Journal
    ) -> None:
        self.reach, self.jobs_in, self.ids_in = holds.reach, ids.jobs_in, ids.finder.ids_in_payload
        self.sqs_error, self.write_error, self.call_error = errors.sqs_error, errors.write_error, errors.call_error
        self.meets_outage = errors.meets_outage
        self.is_result, self.saw_write = witness.is_result, witness.saw_write
        self._tasks, self._holds, self._errors, self._journal = tasks, holds, errors, log
        self._calls_kept = self._receives_kept = 0
        self._is_undisturbed = not plan.scenario.steps or plan.name == "clean"
        self._aims_at_calls = any(step.point in CALL_POINTS for step in plan.scenario.steps)

    async def called(self, call: Call) -> None:
        if not (task := self._tasks.live.get(call.caller.name)):
            return
        await task.launched.wait()
        task.running.read_output()  # what it printed before this call belongs before it in the history
        if not task.entry.called:
            self._journal.note(events.TaskCalled, task.name)
            task.can_hear.set()
            await self.reach(call, "starting", ())

    def watches_calls(self, caller: Caller) -> bool:
        trap = self._holds.trap
        is_aimed_at = self._aims_at_calls or bool(trap and trap.point in CALL_POINTS) or self._errors.has_call_error
        return caller.name in self._tasks.live and (is_aimed_at or self._keeps_calls(caller))

    async def calling(self, call: Call, intent: Intent) -> bool:
        task = self._tasks.live.get(call.caller.name)
        if task and task.is_consumer and self._keeps_calls(call.caller):
            is_receive = intent.action == "ReceiveMessage"
            self._receives_kept += is_receive
            if not is_receive or self._receives_kept <= _KEPT_RECEIVES:
                self._calls_kept += 1
                about = intent.name, intent.ids, intent.shape, intent.is_batch
                self._journal.note(events.Called, task.name, *about, is_draining=call.caller.has_notice)
                if not self._keeps_calls(call.caller):
                    self._journal.note(events.CallsOmitted)
        return await self._reach_call(call, "calling", intent)

    async def answering(self, call: Call, intent: Intent) -> None:
        await self._reach_call(call, "called", intent)

    def waited_in_vain(self, caller: Caller) -> None:
        if task := self._tasks.live.get(caller.name):
            task.note_empty_poll()

    def _keeps_calls(self, caller: Caller) -> bool:
        return self._calls_kept < (_KEPT_CALLS if self._is_undisturbed or caller.has_notice else _KEPT_FOR_READERS)

    async def _reach_call(self, call: Call, point: Point, intent: Intent) -> bool:
        trap = self._holds.trap
        if trap and trap.point == point and (trap.call is None or is_call(trap.call, intent.name)):
            return await self.reach(call, point, intent.ids)
        return True
