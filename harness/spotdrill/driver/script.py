"""What every script can do. A scenario's steps are one script; faults by hand and the Python API are two more."""

import asyncio
from dataclasses import dataclass

from spotdrill.driver.background import Background, first_of
from spotdrill.driver.faults import Faults
from spotdrill.driver.holds import Hold, Holds
from spotdrill.driver.task import LiveTask
from spotdrill.driver.tasks import Tasks
from spotdrill.driver.workload import Workload
from spotdrill.ecs.cluster import Cluster
from spotdrill.evidence.witness import Witness
from spotdrill.history.journal import Journal
from spotdrill.load.plan import Plan
from spotdrill.spec.faults import Action, Send
from spotdrill.spec.scenario import Step

START_OF_WORK_CPU_SECONDS = 0.07
_REACTION_SECONDS = 0.05  # for a loop that looks at a flag between short sleeps
_REACTION_CPU_SECONDS = 1.0
_FEWEST_CYCLES = 3


@dataclass
class Script:
    """On its own it has no steps and never skips time: its owner calls `act`, and at last `finish`."""

    plan: Plan
    tasks: Tasks
    holds: Holds
    faults: Faults
    workload: Workload
    witness: Witness
    cluster: Cluster
    journal: Journal
    background: Background

    def __post_init__(self) -> None:
        self.is_open = True  # its owner may yet add a step, so the scenario cannot end
        self.is_acting = False  # as opposed to waiting for a point, a moment or a time
        self.is_over = True
        self.is_recurring = False  # `jobs.every` has cycles left
        self.may_jump = False
        self._clock = self.journal.clock
        self._victims: list[LiveTask] = []  # of the last fault that had any

    @staticmethod
    def planned_sends(plan: Plan) -> list[Send]:
        """Every send that is known ahead."""
        return []

    @property
    def is_busy(self) -> bool:
        """While it is, time stands still and the scenario cannot end."""
        return self.is_acting or self.holds.is_holding

    @property
    def awaited(self) -> str | None:
        """The point or moment that a step of the scenario is waiting for."""
        return None

    async def play(self) -> None:
        if period := self.plan.testbed.jobs.every:
            self._cycle(0, self._clock.now(), period)

    def watch_moments(self) -> None:
        """Called before every jump, so that no moment is skipped over."""

    def give_up(self) -> None:
        """What it awaits will not come."""

    async def act(
        self, action: Action, task: LiveTask | None, point: str | None = None, step: int = -1
    ) -> list[LiveTask]:
        """Returns the tasks that it hit. Raises Missed if there was nothing to hit."""
        if action.send:
            await self.workload.send(action.send)
            return []
        victims = await self.faults.apply(action, step, point, task)
        self._victims = victims or self._victims
        return victims

    def finish(self) -> None:
        """Let the jobs settle, and the scenario end as any does."""
        self.is_open, self.may_jump = False, True
        self._clock.nudge()

    def _cycle(self, number: int, began: float, period: float) -> None:
        duration = self.plan.scenario.duration
        is_last = number * period >= duration if duration else number >= _FEWEST_CYCLES and self.is_over
        self.is_recurring = self.is_open or not is_last
        if self.is_recurring:
            self.background.spawn(self.workload.send(Send(), in_cycle=True), holds_clock=True)
            self._clock.call_at(began + (number + 1) * period, lambda: self._cycle(number + 1, began, period))

    def _has_come(self, step: Step) -> bool:
        if step.at == "stopped":
            return all(task.ended.is_set() for task in self._victims)
        return self.cluster.steady and not any(task.is_starting or task.is_stopping for task in self.tasks)

    async def _is_at_work(self, hold: Hold, is_frozen: bool, to_freeze: bool, cpu: float) -> bool:
        """Let the work begin, until it sleeps or has used `cpu`, and then look whether it is already over."""
        task = hold.task
        if not is_frozen:
            await first_of(task.settle(cpu=cpu), hold.about_to_write.wait())
            if to_freeze:
                await task.running.freeze()
        await self.witness.refresh()
        await self._clock.caught_up()
        task.running.read_output()
        return not (task.ended.is_set() or all(job.is_done for job in self.journal.ledger.named(hold.ids)))

    async def _let_react(self, victims: list[LiveTask]) -> None:
        """Wait until each has ended, or has done all that the signal made it do at once."""
        alive = (task for task in victims if task.launched.is_set() and not task.ended.is_set())
        await asyncio.gather(*(task.settle(_REACTION_SECONDS, _REACTION_CPU_SECONDS) for task in alive))
