"""Keeps a drill up, answers `fault` and `status`, and lets it settle when told to stop."""

import asyncio
import contextlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spotdrill.aws import Json
from spotdrill.checks.timeline import news_of
from spotdrill.driver import control
from spotdrill.driver.drill import Drill
from spotdrill.driver.environment import Environment
from spotdrill.driver.faults import Missed
from spotdrill.driver.options import Options
from spotdrill.driver.script import Script
from spotdrill.driver.session import Session
from spotdrill.driver.stage import open_stage
from spotdrill.driver.standing.snapshot import snapshot
from spotdrill.driver.suite import on_stop_signal
from spotdrill.errors import SpecError, TestbedError, suggest
from spotdrill.gateway.caller import Caller
from spotdrill.history.event import Event
from spotdrill.load.document import Document
from spotdrill.load.plan import Plan
from spotdrill.load.references import check_steps
from spotdrill.load.validation import validate
from spotdrill.runtime.contract import Address
from spotdrill.spec.faults import Action, Deploy, Victims
from spotdrill.spec.scenario import Scenario, Step
from spotdrill.spec.testbed import Testbed


@dataclass(frozen=True, slots=True)
class Watchers:
    on_up: Callable[[dict[str, str]], None]  # given the environment that a client needs
    on_news: Callable[[str], None]
    on_stopping: Callable[[], None]


class StandingTestbed:
    def __init__(self, drill: Drill) -> None:
        self.environment: dict[str, str] = {}  # for a client on this machine
        self._drill = drill

    async def open_front_door(self, port: int) -> None:
        drill, caller = self._drill, Caller("by hand")
        # Compose publishes that container's port on loopback.
        host = "0.0.0.0" if os.environ.get("SPOTDRILL_TASKS_NETWORK") else "127.0.0.1"
        try:
            await drill.gateway.open(caller, port, host)
        except OSError as error:
            raise TestbedError(f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Change --port.") from None
        variables = Environment(drill.plan.testbed, drill.account, Address("127.0.0.1", caller.port)).around({})
        self.environment = {name: value for name, value in variables.items() if name.startswith(("AWS_", "QUEUE_"))}
        if drill.gateway.inlet.is_open and (queue := drill.plan.testbed.jobs_queue):
            url = self.environment["BACKEND_URL"] = await drill.gateway.upstream.url()
            self.environment["BACKEND_QUEUE_URL"] = f"{url}/{drill.account.id}/{queue.sqs_name}"

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            if line := await reader.readline():  # a client that is only looking for testbeds says nothing
                try:
                    request = json.loads(line)
                    reply = await self._fault(request["fault"], request["task"]) if request else self._status()
                except (SpecError, TestbedError) as error:
                    reply = {"error": type(error).__name__, "message": str(error)}
                writer.write(control.encode(reply))
                await writer.drain()

    def _status(self) -> Json:
        return snapshot(self._drill) | {"environment": self.environment}

    async def _fault(self, settings: Json, task_name: str | None) -> Json:
        drill, action = self._drill, self._action(settings)
        if not drill.script.is_open:
            raise TestbedError("The standing testbed is stopping.")
        task = drill.tasks.live.get(task_name or "")
        if task_name and not (task and isinstance(action.fault, Victims)):
            hint = suggest(task_name, drill.tasks.live) if drill.tasks.live else "None is running just now"
            raise SpecError(f"There is no running task named {task_name!r}. {hint}.")

        async def apply() -> Json:
            try:
                if action.send:
                    return {"jobs": await drill.script.workload.send(action.send)}
                return {"tasks": [victim.name for victim in await drill.script.act(action, task)]}
            except Missed as miss:
                return {"error": TestbedError.__name__, "message": f"`{action.name}` did not land: {miss}."}

        # As a part of the drill, so that it ends with it.
        return await drill.background.spawn(apply(), holds_clock=True)

    def _action(self, settings: Json) -> Action:
        try:
            step = lone_step({"do": settings}, self._drill.plan.testbed)
        except SpecError as error:
            raise SpecError(str(error).removeprefix("do").lstrip(". ")) from None
        if isinstance(step.do.fault, Deploy) and step.do.fault.model_fields_set - {"service"}:
            raise SpecError("A standing testbed runs only what its file declares. Change the file, and start it again.")
        return step.do


def lone_step(settings: Json, testbed: Testbed) -> Step:
    """A step that comes from no file, so that an error names none."""
    document = Document.of({"steps": [settings]}, "step")
    try:
        scenario = validate(Scenario, document)
        check_steps(document, scenario, testbed)
    except SpecError as error:
        raise SpecError(str(error).partition("steps[0].")[2]) from None
    return scenario.steps[0]


async def stand(plan: Plan, options: Options, socket: Path, port: int, watchers: Watchers) -> None:
    """Until a stop signal. After the first, what is left settles with the clock free to jump; a second ends it."""
    async with open_stage(options, [plan]) as stage:
        session = Session(plan, stage, options, options.out / plan.name, Script)
        drill, testbed = session.drill, StandingTestbed(session.drill)

        def tell(event: Event) -> None:
            if news := news_of(event, session.journal.ledger):
                watchers.on_news(f"{event.t:8.1f}s  {news}")

        def stop(signal: str) -> None:
            if drill.is_up.is_set() and drill.script.is_open:
                watchers.on_stopping()
                drill.script.finish()
            else:
                session.abort("cancelled", f"The testbed was stopped by {signal} before it had settled.")

        async def serve() -> None:
            await testbed.open_front_door(port)
            server = await asyncio.start_unix_server(testbed.answer, sock=control.listen(socket))
            try:
                watchers.on_up(testbed.environment)
                await asyncio.Future()
            finally:
                server.close()
                socket.unlink(missing_ok=True)

        session.journal.subscribe(tell)
        with on_stop_signal(stop):
            await session.run(serve)
