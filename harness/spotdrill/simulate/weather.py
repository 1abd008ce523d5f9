"""What befalls a simulation: the scenario's steps, and the interruptions and droughts drawn from the seed."""

import functools
import random
from collections.abc import Callable

from spotdrill.automation import flows
from spotdrill.automation.flows import Flow
from spotdrill.clock import Clock
from spotdrill.ecs.task import Task
from spotdrill.ecs.victims import pick_victims
from spotdrill.errors import SpecError
from spotdrill.history.events import FaultFired, FaultMissed
from spotdrill.history.store import Recorder
from spotdrill.load.plan import Plan
from spotdrill.simulate.tasks import InertTasks
from spotdrill.spec import faults
from spotdrill.spec.scenario import Step
from spotdrill.spec.simulation import Droughts
from spotdrill.spec.values import format_duration

_FAULTS = ("interrupt", "desired-stopped", "kill", "drought", "deploy", "scale", "ecs-error", "send")
_LOOK_EVERY = 1  # seconds, for a moment to have come
_LONGEST_LOOK = 86_400
_UNPLANNED = -1
_ON_DEMAND = {"provider": "FARGATE", "tasks": "all"}


def check_steps(plan: Plan) -> None:
    for number, step in enumerate(plan.scenario.steps, 1):
        if step.point or step.do.name not in _FAULTS:
            needs = f"waits for `{step.point}`" if step.point else f"is `{step.do.name}`"
            raise SpecError(
                f"Step {number} of {plan.name} {needs}, which takes a real worker. Use `spotdrill run`, "
                f"or steps with `after` and one of: {', '.join(_FAULTS)}."
            )


class Weather:
    def __init__(self, plan: Plan, seed: int, clock: Clock, recorder: Recorder, tasks: InertTasks) -> None:
        self.steps_done = 0
        self._testbed, self._steps = plan.testbed, plan.scenario.steps
        self._clock, self._recorder, self._tasks, self._cluster = clock, recorder, tasks, tasks.cluster
        self._victims: list[Task] = []
        # A stream for each use, so that testbeds which are compared meet the same droughts.
        self._rng = functools.cache(lambda use: random.Random(f"{seed}/{use}"))
        tasks.on_launch = self._doom

    def start(self, spoil: Callable[[faults.EcsError, int], None], send: Callable[[int], None]) -> None:
        """`spoil` and `send` carry out the steps that are not about tasks."""
        self._spoil, self._send = spoil, send
        flows.start(self._clock, self._play(), lambda _: None)
        if droughts := self._testbed.simulate.droughts:
            flows.start(self._clock, self._dry_spells(droughts), lambda _: None)

    def _play(self) -> Flow[None]:
        for number, step in enumerate(self._steps):
            if step.after:
                yield flows.sleep(self._clock, step.after)
            for _ in range(_LONGEST_LOOK):
                if self._has_come(step):
                    self._apply(step.do, number)
                    break
                yield flows.sleep(self._clock, _LOOK_EVERY)
            else:
                self._miss(number, step.do, f"the moment `{step.at}` never came")
            self.steps_done += 1

    def _has_come(self, step: Step) -> bool:
        if step.at == "stopped":
            return all(task.exited for task in self._victims)
        return step.at is None or self._cluster.steady

    def _apply(self, action: faults.Action, step: int) -> None:
        fault, cluster, main = action.fault, self._cluster, self._testbed.main_service
        match fault:
            case faults.Victims():
                # A design that has moved off Spot is spared, which is a result and not a miss.
                is_spared = fault.provider == "FARGATE_SPOT" and self._pick(fault.model_copy(update=_ON_DEMAND))
                if (victims := self._pick(fault)) or is_spared:
                    self._strike(step, action.name, victims, fault)
                else:
                    self._miss(step, action, "no running task matched it")
            case faults.Drought():
                self._dry_up(step, fault)
            case faults.Deploy():
                self._record(step, action.name)
                cluster.deploy(fault.service or main, fault)
            case faults.Scale():
                self._record(step, action.name, detail=f"to {fault.to}")
                cluster.scale(fault.service or main, fault.to)
            case faults.EcsError():
                self._spoil(fault, step)
            case faults.Send():
                self._send(fault.count or self._testbed.jobs.count)

    def _pick(self, fault: faults.Victims) -> list[Task]:
        serving = (task for tasks in self._tasks.serving.values() for task in tasks)
        return pick_victims(fault, serving, self._testbed, self._rng("victims"))

    def _strike(self, step: int, name: str, victims: list[Task], fault: faults.Victims) -> None:
        self._record(step, name, victims)
        self._victims = victims if step != _UNPLANNED else self._victims
        for task in victims:
            if isinstance(fault, faults.Interrupt | faults.DesiredStopped):
                self._tasks.interrupt(task, fault.lead)
            else:
                self._tasks.kill(task)

    def _dry_up(self, step: int, drought: faults.Drought) -> None:
        length = "good" if drought.duration is None else format_duration(drought.duration)
        self._record(step, "drought", detail=f"for {length}")
        self._cluster.begin_drought(drought.zones, drought.duration)

    def _dry_spells(self, droughts: Droughts) -> Flow[None]:
        rng = self._rng("droughts")
        while True:
            yield flows.sleep(self._clock, rng.expovariate(1 / droughts.every))
            seconds = rng.expovariate(1 / droughts.duration)
            self._dry_up(_UNPLANNED, faults.Drought.model_validate({"for": seconds}))
            on_spot = self._pick(faults.Interrupt(provider="FARGATE_SPOT"))
            if victims := [task for task in on_spot if self._rng("reclaims").random() < droughts.reclaims]:
                self._strike(_UNPLANNED, "interrupt", victims, faults.Interrupt())
            yield flows.sleep(self._clock, seconds)

    def _doom(self, task: Task) -> None:
        def interrupt() -> None:
            if task in self._tasks.serving[task.service]:
                self._strike(_UNPLANNED, "interrupt", [task], faults.Interrupt())

        if task.provider == "FARGATE_SPOT" and (chance := self._testbed.simulate.interruptions):
            self._clock.call_later(self._rng(f"lives/{task.service}").expovariate(1 / chance.every), interrupt)

    def _record(self, step: int, name: str, victims: list[Task] | None = None, detail: str = "") -> None:
        names = tuple(task.name for task in victims or ())
        self._recorder.record(FaultFired(self._clock.now(), step, name, None, names, detail))

    def _miss(self, step: int, action: faults.Action, reason: str) -> None:
        self._recorder.record(FaultMissed(self._clock.now(), step, action.name, reason))
