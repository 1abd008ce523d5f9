"""One container, from its creation to its removal."""

import asyncio
import contextlib
import signal
from collections.abc import Callable, Iterator
from typing import Any, Self

from docker.errors import APIError

from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_container
from spotdrill.errors import TestbedError
from spotdrill.runtime.contract import Exit
from spotdrill.runtime.docker.output import Output
from spotdrill.runtime.tracing import Tracing
from spotdrill.tracer.messages import Mark, SetFrozen

_WINDOW = (50, 1000)  # wide, or a logger that wraps lines could cut an id in two
_HEALTH_SECONDS = 0.1
# Output takes a few hops through the engine, and with no tracer nothing says when the last of it has arrived.
_OUTPUT_SECONDS = 0.02


class TaskContainer:
    exited: asyncio.Task[Exit]  # after the last of its output

    def __init__(self, engine: Engine, details: dict[str, Any], output: Output) -> None:
        self.id: str = details["Id"]
        self.pid: int = details["State"]["Pid"]  # as the engine's machine sees it
        self.address = address_in(details)
        self.stop_signal = signal_name(details["Config"].get("StopSignal"))
        self.has_init = bool(details["HostConfig"].get("Init"))
        self._engine = engine
        self._api = engine.api
        self._output = output
        self._tracing: Tracing | None = None
        self._tree = ""

    @classmethod
    async def start(cls, engine: Engine, settings: dict[str, Any], on_output: Callable[[bytes], None]) -> Self:
        """`settings` are the arguments of the SDK's `create_container`."""
        details, chunks = await engine.call(_start, engine, settings)
        container = cls(engine, details, Output(on_output))
        container.exited = engine.start(container._follow(chunks))
        return container

    async def put_on_clock(self, tracing: Tracing, tree: str, front: tuple[str, int]) -> None:
        """It waits at the gate until then."""
        await tracing.adopt(tree, self.pid, front=front)
        self._tracing, self._tree = tracing, tree

    def release(self) -> None:
        """Time may pass again, now that all that follows from its exit is done."""
        if self._tracing:
            self._tracing.release(self._tree)

    async def flush_output(self) -> None:
        if self._tracing is None:
            await asyncio.sleep(_OUTPUT_SECONDS)
        elif not self.exited.done():
            arrived = self._output.expect_mark()
            self._tracing.send(Mark(self._tree, self._output.mark.decode()))
            endings: list[asyncio.Future[Any]] = [arrived, self.exited, self._tracing.ended]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)

    async def signal(self, name: str) -> None:
        await self._unless_ended(self._api.kill, name)

    async def pause(self) -> None:
        await self._unless_ended(self._api.pause)
        self._note_frozen(True)

    async def unpause(self) -> None:
        self._note_frozen(False)
        details = await self._unless_ended(self._api.inspect_container)
        if details and details["State"]["Paused"]:
            await self._unless_ended(self._api.unpause)

    async def becomes_healthy(self) -> bool:
        """False if it exits first."""
        while not self.exited.done():
            state = await self._unless_ended(self._api.inspect_container)
            if state and state["State"]["Health"]["Status"] == "healthy":
                return True
            await asyncio.sleep(_HEALTH_SECONDS)
        return False

    async def top(self, columns: str) -> list[list[str]] | None:
        """None where the engine's `ps` lacks those columns."""
        try:
            listing = await self._unless_ended(self._api.top, f"-eo {columns}")
        except TestbedError:
            return None
        return (listing and listing["Processes"]) or []

    def _note_frozen(self, is_frozen: bool) -> None:
        if self._tracing:
            self._tracing.send(SetFrozen(self._tree, is_frozen))

    async def _unless_ended(self, method: Callable[..., Any], *arguments: str) -> Any:
        def attempt() -> Any:
            try:
                return method(self.id, *arguments)
            except APIError as error:
                if error.status_code in (404, 409) or _ends_soon(self._engine, self.id):
                    return None
                raise

        return None if self.exited.done() else await self._engine.call(attempt)

    async def _follow(self, chunks: Iterator[bytes]) -> Exit:
        loop = asyncio.get_running_loop()

        def follow() -> Exit:
            for chunk in chunks:
                loop.call_soon_threadsafe(self._output.feed, chunk)
            code = self._api.wait(self.id)["StatusCode"]
            # The flag is also set when the victim was a child whose parent carried on.
            return Exit(code, code != 0 and self._api.inspect_container(self.id)["State"]["OOMKilled"])

        ending = await self._engine.watch(follow)
        self._output.end()
        self._engine.start(self._engine.call(remove_container, self._api, self.id))
        return ending


def address_in(details: dict[str, Any]) -> str:
    """Empty for a container that shares another's."""
    return next((str(network["IPAddress"]) for network in details["NetworkSettings"]["Networks"].values()), "")


def signal_name(stated: str | None) -> str:
    """A Dockerfile may say SIGQUIT, QUIT or 3."""
    stated = (stated or "SIGTERM").upper()
    if not stated.isdigit():
        return f"SIG{stated.removeprefix('SIG')}"
    with contextlib.suppress(ValueError):
        return signal.Signals(int(stated)).name
    return stated


def _start(engine: Engine, settings: dict[str, Any]) -> tuple[dict[str, Any], Iterator[bytes]]:
    api = engine.api
    container = api.create_container(**settings, tty=True)["Id"]
    output = api.attach(container, stream=True)  # before the start, so that no line is missed
    try:
        api.start(container)
    except APIError as error:
        raise TestbedError(f"{settings['name']} could not start: {error.explanation}") from None
    with contextlib.suppress(APIError):  # it may have ended already
        api.resize(container, *_WINDOW)
    return api.inspect_container(container), output


def _ends_soon(engine: Engine, container: str) -> bool:
    """A call that races with a container's exit fails in many ways."""
    try:
        engine.api.wait(container, timeout=2)
    except APIError:
        return True
    except OSError:
        return False
    return True
