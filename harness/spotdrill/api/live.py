"""A testbed that is driven step by step."""

from collections.abc import Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypeVar, cast

from spotdrill.api.loop_thread import LoopThread
from spotdrill.api.result import DrillFailed, Result, timeline_in
from spotdrill.api.settings import Settings, as_document
from spotdrill.api.stepper import Stepper
from spotdrill.checks.result import ScenarioResult
from spotdrill.driver.faults import Missed
from spotdrill.driver.options import Options
from spotdrill.driver.session import Session
from spotdrill.driver.stage import open_stage
from spotdrill.driver.standing.testbed import StandingTestbed, lone_step
from spotdrill.driver.suite import judge_saved
from spotdrill.errors import SpecError, suggest
from spotdrill.load.plan import Plan
from spotdrill.spec.faults import Victims
from spotdrill.spec.scenario import Moment, Point, Step
from spotdrill.spec.values import parse_duration

T = TypeVar("T")

Duration = str | float | timedelta


@dataclass(frozen=True)
class Arrival:
    """Who is held at a point, and with which jobs. A moment such as `steady` has neither."""

    task: str | None = None
    jobs: tuple[str, ...] = ()


class LiveTestbed:
    """Made by `Testbed.start`. Tasks get past a point only during `wait_for`, `advance` and `finish`."""

    environment: dict[str, str]  # the endpoint, keys and QUEUE_URL, for a client in the test itself

    def __init__(
        self, engine: LoopThread, plan: Plan, options: Options, conclude: Callable[[list[ScenarioResult]], Result]
    ) -> None:
        self._engine, self._plan, self._options, self._conclude = engine, plan, options, conclude
        self._folder = options.out / plan.name
        self._result: Result | None = None
        self._up: Future[None] = Future()
        self._ended = engine.submit(self._run())
        self._unless_ended(self._up)

    @property
    def now(self) -> float:
        """Seconds on the testbed's clock."""
        return self._session.journal.clock.now()

    @property
    def tasks(self) -> list[str]:
        """Those that have been launched and have not ended."""
        return list(self._stepper.tasks.live)

    @property
    def done(self) -> list[str]:
        """The jobs that `done:` has shown to be done, in the order in which they were sent."""
        return [job.id for job in list(self._session.journal.ledger.jobs.values()) if job.is_done and job.evidence]

    def send(self, count: int | None = None, *, kind: Literal["healthy", "poison", "stuck"] = "healthy") -> list[str]:
        """Returns the jobs' ids. By default it sends `jobs.count`."""
        __tracebackhide__ = True
        send = self._step("send", do={"send": {"count": count, "kind": kind}}).do.send
        assert send
        return self._do("send", lambda: self._stepper.workload.send(send))

    def wait_for(
        self,
        what: Point | Moment | Literal["done"],
        *,
        nth: int = 1,
        service: str | None = None,
        call: str | None = None,
        within: Duration = "10m",
    ) -> Arrival:
        """Run until a task reaches a point, and hold it there. `done` waits for every job that was sent."""
        __tracebackhide__ = True
        seconds, name = _seconds(within), f"wait_for({what!r}, within={within!r})"
        if what == "done":
            self._do(name, lambda: self._stepper.wait_for_jobs(seconds))
            return Arrival()
        step = self._step("wait_for", at=what, nth=nth, service=service, call=call, do="kill")
        if not (hold := self._do(name, lambda: self._stepper.wait_for(step, seconds))):
            return Arrival()
        return Arrival(hold.task.name, tuple(job.id for job in self._session.journal.ledger.named(hold.ids)))

    def advance(self, duration: Duration) -> None:
        """Let this much time pass. Work takes real time, and idle time is skipped."""
        __tracebackhide__ = True
        seconds = _seconds(duration)
        self._do("advance", lambda: self._stepper.advance(seconds))

    def interrupt(self, task: str | None = None) -> list[str]:
        __tracebackhide__ = True
        return self.fault("interrupt", task)

    def kill(self, task: str | None = None) -> list[str]:
        __tracebackhide__ = True
        return self.fault("kill", task)

    def fault(self, do: str | Settings, task: str | None = None) -> list[str]:
        """Any `do` of a scenario file. It aims at `task`, or else at the held one. Returns the tasks that it hit."""
        __tracebackhide__ = True
        action = self._step("fault", at="starting", do=do).do  # any point, so that `this` is allowed
        if task and not isinstance(action.fault, Victims):
            raise SpecError(f"`{action.name}` aims at no task. Leave out {task!r}.")

        async def act() -> list[str]:
            live = self._stepper.tasks.live
            if task and task not in live:
                raise Missed(f"no running task is named {task!r}. {suggest(task, live)}")
            return [victim.name for victim in await self._stepper.strike(action, live.get(task or ""))]

        return self._do(action.name, act)

    def finish(self, *, check: bool = True) -> Result:
        """Let the jobs settle, end the tasks, and judge. The end of the `with` block does this if the test has not."""
        __tracebackhide__ = True
        if self._result is None:
            self._engine.soon(lambda: self._session.background.spawn(self._stepper.run_out()))
        result = self._judged()
        if check:
            result.check()
        return result

    @property
    def is_finished(self) -> bool:
        return self._result is not None

    def abort(self) -> Result:
        """End the tasks at once. The verdict is inconclusive."""
        self._engine.soon(lambda: self._session.abort("cancelled", "The test ended before the jobs had settled."))
        return self._judged()

    async def _run(self) -> None:
        async with open_stage(self._options, [self._plan]) as stage:
            self._session = Session(self._plan, stage, self._options, self._folder, Stepper)
            await self._session.run(self._open_front_door)

    async def _open_front_door(self) -> None:
        self._stepper = cast(Stepper, self._session.drill.script)
        door = StandingTestbed(self._session.drill)
        await door.open_front_door(0)
        self.environment = door.environment
        self._up.set_result(None)

    def _step(self, name: str, **settings: Any) -> Step:
        __tracebackhide__ = True
        try:
            return lone_step(as_document(settings, name).data, self._plan.testbed)
        except SpecError as error:
            raise SpecError(f"{name}(): {error}") from None

    def _do(self, name: str, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        __tracebackhide__ = True
        if self.is_finished:
            raise SpecError(f"{name} came after the testbed had finished. Move it into the `with` block.")
        outcome: Future[T] = Future()

        async def attempt() -> None:
            try:
                outcome.set_result(await work())
            except Missed as miss:
                outcome.set_exception(miss)

        # As a part of the drill, so that it ends with it.
        self._engine.soon(lambda: self._session.background.spawn(attempt()))
        try:
            return self._unless_ended(outcome)
        except Missed as miss:
            raise DrillFailed(f"{name} failed: {miss}.\n\n{timeline_in(self._folder)}") from None

    def _unless_ended(self, outcome: Future[T]) -> T:
        __tracebackhide__ = True
        either: list[Future[Any]] = [outcome, self._ended]
        wait(either, return_when=FIRST_COMPLETED)
        if not outcome.done():
            raise DrillFailed(self._judged().explain())
        return outcome.result()

    def _judged(self) -> Result:
        if self._result is None:
            self._ended.result()
            self._result = self._conclude([judge_saved(self._folder / "history.jsonl")])
        return self._result


def _seconds(duration: Duration) -> float:
    try:
        return parse_duration(duration.total_seconds() if isinstance(duration, timedelta) else duration)
    except ValueError as error:
        raise SpecError(f"The time {error}.") from None
