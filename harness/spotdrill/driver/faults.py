"""Acts out faults."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from spotdrill.driver.call_errors import CallErrors, Pending
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.ecs.cluster import Cluster
from spotdrill.ecs.victims import pick_victims
from spotdrill.history import events
from spotdrill.history.journal import Journal
from spotdrill.spec import faults
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.values import format_duration
from spotdrill.sqs.queue import Queue

_NOTICES = (faults.Interrupt, faults.DesiredStopped)
_RELAY_SECONDS = 0.05  # for a parent that passes its child's output on after a pause
_LAST_OUTPUT_CPU_SECONDS = 0.1  # a task that uses more is at work


class Missed(Exception):
    """The fault had nothing to land on."""


@dataclass
class Faults:
    testbed: Testbed
    tasks: Tasks
    errors: CallErrors
    cluster: Cluster
    queues: Mapping[str, Queue]
    journal: Journal
    rng: random.Random
    spoil_ecs_calls: Callable[[faults.EcsError, int], None]

    async def apply(
        self, action: faults.Action, step: int = -1, point: str | None = None, this: LiveTask | None = None
    ) -> list[LiveTask]:
        """`this` is the task at the point. Returns the tasks that it hit. Raises Missed if there was nothing to hit."""

        def record(detail: str = "", victims: tuple[str, ...] = ()) -> None:
            self.journal.note(events.FaultFired, step, action.name, point, victims, detail)

        match fault := action.fault:
            case faults.SqsError() | faults.WriteError() | faults.CallError():
                is_for_any = fault.tasks in (None, "all") and not fault.is_filtered
                names = None if is_for_any else {task.name for task in self._pick(fault, this)}
                self.errors.pending.append(Pending(step, action.name, fault, names))
            case faults.DependencyDown():
                self.errors.pending.append(Pending(step, action.name, fault, None, began=self.journal.clock.now()))
            case faults.EcsError():
                self.spoil_ecs_calls(fault, step)
            case faults.Victims():
                victims = self._pick(fault, this)
                if isinstance(fault, _NOTICES):
                    victims = [task for task in victims if self.cluster.can_reclaim(task.ecs)]
                if isinstance(fault, faults.Kill) and this and point != "working":
                    await self._let_output_out(this)
                victims.sort(key=lambda task: task is not this)  # the one at the point cannot wait for the others
                record(victims=tuple(task.name for task in victims))
                await self._strike(fault, victims)
                return victims
            case faults.Drought():
                length = format_duration(fault.duration) if fault.duration is not None else "good"
                record(f"for {length}" + (f" in {', '.join(fault.zones)}" if fault.zones else ""))
                self.cluster.begin_drought(fault.zones, fault.duration)
            case faults.Deploy():
                record()
                self.cluster.deploy(fault.service or self.testbed.main_service, fault)
            case faults.Scale():
                record(f"to {fault.to}")
                self.cluster.scale(fault.service or self.testbed.main_service, fault.to)
            case faults.Redeliver():
                queue = self.testbed.jobs_queue and self.queues.get(self.testbed.jobs_queue.sqs_name)
                if not queue or not queue.last_received or queue.settings.fifo:
                    raise Missed("no message of a standard queue had been received yet")
                record()
                queue.redeliver(queue.last_received)
        return []

    async def _let_output_out(self, task: LiveTask) -> None:
        """A logger's thread or a parent may still hold a `done.log` line. The job must get no further meanwhile."""
        if any(sign.log is not None for sign in self.testbed.signs) and task.entry.owing:
            await task.be_strict()
            await task.settle(_RELAY_SECONDS, _LAST_OUTPUT_CPU_SECONDS, only_parents=True)

    def _pick(self, fault: faults.Victims, this: LiveTask | None) -> list[LiveTask]:
        if this and (fault.tasks == "this" or (fault.tasks is None and not fault.is_filtered)):
            if this.ended.is_set():
                raise Missed(f"{this.name} had already ended")
            return [this]
        candidates = (task.ecs for task in self.tasks if not (isinstance(fault, _NOTICES) and task.is_stopping))
        if picked := pick_victims(fault, candidates, self.testbed, self.rng):
            return [self.tasks.live[task.name] for task in picked]
        raise Missed("no running task matched it")

    async def _strike(self, fault: faults.Victims, victims: list[LiveTask]) -> None:
        if isinstance(fault, _NOTICES):
            for task in victims:
                self.cluster.reclaim(task.ecs)
            lead = self.testbed.assume.metadata_lead if fault.lead is None else fault.lead
            strikes = [task.stop(lead) for task in victims]
        elif isinstance(fault, faults.Freeze):
            strikes = [task.freeze(fault.duration) for task in victims]
        else:
            strikes = [task.kill("kill") for task in victims]
        # A lone strike runs in this very step of the event loop, so that nothing slips in before it.
        await (strikes[0] if len(strikes) == 1 else asyncio.gather(*strikes))
