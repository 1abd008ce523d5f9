"""Runs simulations, on all cores when there are several."""

import gc
import os
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import uvloop

from spotdrill.errors import TestbedError
from spotdrill.load.plan import Plan
from spotdrill.scratch import scratch_folder
from spotdrill.simulate.course import Course, course_of
from spotdrill.simulate.guesses import Guesses, guesses_in
from spotdrill.simulate.outcome import Outcome, outcome_of
from spotdrill.simulate.simulation import Simulation

_LOOK_FOR_PARENT_SECONDS = 0.5


@dataclass(frozen=True)
class Trial:
    plan: Plan
    file: str
    settings: dict[str, str]
    seed: int
    seconds: float | None
    folder: Path | None  # for its history and logs. With None they are not kept


class Tried(NamedTuple):
    outcome: Outcome
    course: Course
    guesses: Guesses


def run_trial(trial: Trial) -> Tried:
    with ExitStack() as cleanup:
        folder = trial.folder or cleanup.enter_context(scratch_folder()) / "trial"
        plan = trial.plan if trial.folder else _without_idle_alarms(trial.plan)
        simulation = Simulation(plan, trial.seed, folder, saves_history=trial.folder is not None)
        uvloop.run(simulation.run(trial.seconds))
    outcome = outcome_of(simulation, trial.file, trial.settings)
    return Tried(outcome, course_of(simulation.events, simulation.jobs_queue.depths), guesses_in(simulation))


def _without_idle_alarms(plan: Plan) -> Plan:
    """An alarm that nothing acts on or expects changes no figure, yet costs as much to simulate as any other."""
    testbed = plan.testbed
    if not testbed.automation.is_empty:
        return plan
    scalings = (service.scaling for service in testbed.services.values() if service.scaling)
    heeded = {*testbed.expect.alarms, *(policy.alarm for scaling in scalings for policy in scaling.policies)}
    alarms = {name: alarm for name, alarm in testbed.alarms.items() if name in heeded}
    return replace(plan, testbed=testbed.model_copy(update={"alarms": alarms}))


class Cores:
    """Its processes start when they are first needed, and are killed on the way out."""

    def __init__(self, may_use_this_process: bool) -> None:
        self._may_use_this_process = may_use_this_process
        self._pool: Any = None

    def __enter__(self) -> "Cores":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def run(self, trials: Sequence[Trial], are_quick: bool = False) -> list[Tried]:
        """`are_quick` says that they would be over before other processes had started."""
        if self._may_use_this_process and (len(trials) == 1 or (are_quick and not self._pool)):
            return list(map(run_trial, trials))
        import loky  # unlike multiprocessing, it neither forks the caller's threads nor runs the caller's script again

        workers = min(loky.cpu_count(), len(trials))
        self._pool = self._pool or loky.ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),))
        try:
            return [future.result() for future in [self._pool.submit(run_trial, trial) for trial in trials]]
        except loky.BrokenProcessPool:
            raise TestbedError("A process that ran a simulation was killed, perhaps for lack of memory.") from None


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_LOOK_FOR_PARENT_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    threading.Thread(target=watch, daemon=True).start()
