"""Acts out faults."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from spotdrill.driver.call_errors import PendingCallError
from spotdrill.driver.task import LiveTask
from spotdrill.ecs.victims import pick_victims
from spotdrill.gateway.caller import Caller, CallKind
from spotdrill.gateway.intent import Intent
from spotdrill.history import events
from spotdrill.spec import faults
from spotdrill.spec.values import format_duration

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

F = TypeVar("F", faults.SqsError, faults.WriteError)

_RELAY_SECONDS = 0.05  # for a parent that passes its child's output on after a pause
_LAST_OUTPUT_CPU_SECONDS = 0.1  # a task that uses more is at work


class Missed(Exception):
    """The fault had nothing to land on."""


@dataclass
class _Pending(Generic[F]):
    """An error that waits for the calls that it will spoil."""

    step: int
    fault: F
    victims: set[str] | None  # None for any task
    left: int


class Faults:
    def __init__(self, drill: "Drill") -> None:
        self._drill = drill
        self._sqs_errors: list[_Pending[faults.SqsError]] = []
        self._write_errors: list[_Pending[faults.WriteError]] = []
        self.call_errors: list[PendingCallError] = []

    async def apply(
        self, action: faults.Action, step: int = -1, point: str | None = None, this: LiveTask | None = None
    ) -> list[LiveTask]:
        """Returns the tasks that it hit. Raises Missed if there was nothing to hit."""
        drill, fault = self._drill, action.fault

        def record(victims: list[LiveTask], detail: str = "") -> None:
            names = tuple(task.name for task in victims)
            drill.record(events.FaultFired(drill.clock.now(), step, action.name, point, names, detail))

        match fault:
            case faults.SqsError():
                self._sqs_errors.append(_Pending(step, fault, self._named_victims(fault, this), fault.count))
            case faults.WriteError():
                self._write_errors.append(_Pending(step, fault, self._named_victims(fault, this), fault.count))
            case faults.CallError():
                self.call_errors.append(PendingCallError(step, fault, self._named_victims(fault, this), drill.ledger))
            case faults.EcsError():
                drill.automation.spoil(fault, step)
            case faults.Victims():
                victims = self._pick(fault, this)
                if isinstance(fault, faults.Interrupt | faults.DesiredStopped):
                    victims = [task for task in victims if drill.cluster.can_reclaim(task.ecs)]
                by_log = drill.testbed.done is not None and drill.testbed.done.log is not None
                if isinstance(fault, faults.Kill) and by_log and this and this.entry.owing and point != "working":
                    await self._let_output_out(this)
                victims.sort(key=lambda task: task is not this)  # the one at the point cannot wait for the others
                record(victims)
                self._reclaim(fault, victims)
                await _together([self._strike(fault, task) for task in victims])
                return victims
            case faults.Send():
                await drill.workload.send(fault)
            case faults.Drought():
                length = format_duration(fault.duration) if fault.duration is not None else "good"
                record([], f"for {length}" + (f" in {', '.join(fault.zones)}" if fault.zones else ""))
                drill.cluster.begin_drought(fault.zones, fault.duration)
            case faults.Deploy():
                record([])
                drill.cluster.deploy(fault.service or drill.testbed.main_service, fault)
            case faults.Scale():
                record([], f"to {fault.to}")
                drill.cluster.scale(fault.service or drill.testbed.main_service, fault.to)
            case faults.Redeliver():
                queue = drill.testbed.jobs_queue and drill.gateway.queues.get(drill.testbed.jobs_queue.sqs_name)
                if not queue or not queue.last_received or queue.settings.fifo:
                    raise Missed("no message of a standard queue had been received yet")
                record([])
                queue.redeliver(queue.last_received)
        return []

    def sqs_error(self, caller: Caller, kind: CallKind, is_batch: bool) -> faults.SqsError | None:
        for pending in self._sqs_errors:
            fault = pending.fault
            applies = (is_batch or fault.kind != "partial-batch") and kind != "other" and fault.on in ("any", kind)
            if applies and self._spend(pending, caller, "sqs-error", f"{fault.kind} on {kind}"):
                return fault
        return None

    def write_error(self, caller: Caller) -> int | None:
        spent = (it for it in self._write_errors if self._spend(it, caller, "write-error", str(it.fault.status)))
        return next((pending.fault.status for pending in spent), None)

    def call_error(self, task: LiveTask, intent: Intent) -> faults.CallError | None:
        now, has_consumers = self._drill.clock.now(), bool(self._drill.testbed.queues)
        for pending in self.call_errors:
            is_victim = task.name in pending.victims if pending.victims else task.is_consumer or not has_consumers
            if is_victim and pending.spoils(task.name, intent, now):
                kind = pending.fault.kind
                task.spoiled_at = now
                detail, spoiled = f"{kind} on {intent.name}", events.SpoiledCall(intent.name, kind, intent.ids)
                self._drill.record(
                    events.FaultFired(now, pending.step, "call-error", None, (task.name,), detail, spoiled)
                )
                return pending.fault
        return None

    @property
    def unspent(self) -> list[tuple[int, str]]:
        """The step and name of each error that has spoiled no call yet."""
        waiting = [(it.step, "sqs-error") for it in self._sqs_errors if it.left == it.fault.count]
        waiting += [(pending.step, "call-error") for pending in self.call_errors if not pending.is_spent]
        return waiting + [(it.step, "write-error") for it in self._write_errors if it.left == it.fault.count]

    def record_unspent(self) -> None:
        for step, name in self.unspent:
            reason = "no call came that it could spoil"
            self._drill.record(events.FaultMissed(self._drill.clock.now(), step, name, reason))

    async def _let_output_out(self, task: LiveTask) -> None:
        """A logger's thread or a parent may still hold a line. The job itself must get no further meanwhile."""
        if lockstep := self._drill.pace.lockstep:
            await lockstep.be_strict()
        await task.settle(_RELAY_SECONDS, _LAST_OUTPUT_CPU_SECONDS, only_parents=True)

    def _spend(self, pending: _Pending[F], caller: Caller, name: str, detail: str) -> bool:
        if not pending.left or caller.name not in (pending.victims or self._drill.tasks.live):
            return False
        pending.left -= 1
        if task := self._drill.tasks.live.get(caller.name):
            task.spoiled_at = self._drill.clock.now()
        self._drill.record(events.FaultFired(self._drill.clock.now(), pending.step, name, None, (caller.name,), detail))
        return True

    def _named_victims(self, fault: faults.Victims, this: LiveTask | None) -> set[str] | None:
        if fault.tasks in (None, "all") and not fault.is_filtered:
            return None
        return {task.name for task in self._pick(fault, this)}

    def _pick(self, fault: faults.Victims, this: LiveTask | None) -> list[LiveTask]:
        drill = self._drill
        if this and (fault.tasks == "this" or (fault.tasks is None and not fault.is_filtered)):
            if this.ended.is_set():
                raise Missed(f"{this.name} had already ended")
            return [this]
        is_notice = isinstance(fault, faults.Interrupt | faults.DesiredStopped)
        candidates = (task.ecs for task in drill.tasks.live.values() if not (is_notice and task.is_stopping))
        if picked := pick_victims(fault, candidates, drill.testbed, drill.rng):
            return [drill.tasks.live[task.name] for task in picked]
        raise Missed("no running task matched it")

    def _reclaim(self, fault: faults.Victims, victims: list[LiveTask]) -> None:
        if isinstance(fault, faults.Interrupt | faults.DesiredStopped):
            for task in victims:
                self._drill.cluster.reclaim(task.ecs)

    async def _strike(self, fault: faults.Victims, task: LiveTask) -> None:
        match fault:
            case faults.Interrupt() | faults.DesiredStopped():
                await task.stop(self._drill.testbed.assume.metadata_lead if fault.lead is None else fault.lead)
            case faults.Freeze():
                await task.freeze(fault.duration)
            case _:
                await task.kill("kill")


async def _together(strikes: list[Coroutine[None, None, None]]) -> None:
    """A lone strike runs in this very step of the event loop, so that nothing slips in before it."""
    await (strikes[0] if len(strikes) == 1 else asyncio.gather(*strikes))
