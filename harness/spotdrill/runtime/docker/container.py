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

_WINDOW = (50, 1000)  # wide, or a logger that wraps lines could cut an id in two
_HEALTH_SECONDS = 0.1


class TaskContainer:
    exited: asyncio.Task[Exit]  # after the last of its output

    def __init__(self, engine: Engine, details: dict[str, Any]) -> None:
        self.id: str = details["Id"]
        self.pid: int = details["State"]["Pid"]  # as the engine's machine sees it
        self.stop_signal = signal_name(details["Config"].get("StopSignal"))
        self.has_init = bool(details["HostConfig"].get("Init"))
        self._engine = engine
        self._api = engine.api

    @classmethod
    async def start(cls, engine: Engine, settings: dict[str, Any], on_output: Callable[[bytes], None]) -> Self:
        """`settings` are the arguments of the SDK's `create_container`."""
        details, output = await engine.call(_start, engine, settings)
        container = cls(engine, details)
        container.exited = engine.start(container._follow(output, on_output))
        return container

    async def signal(self, name: str) -> None:
        await self._unless_ended(self._api.kill, name)

    async def pause(self) -> None:
        await self._unless_ended(self._api.pause)

    async def unpause(self) -> None:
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

    async def _unless_ended(self, method: Callable[..., Any], *arguments: str) -> Any:
        def attempt() -> Any:
            try:
                return method(self.id, *arguments)
            except APIError as error:
                if error.status_code in (404, 409) or _ends_soon(self._engine, self.id):
                    return None
                raise

        return None if self.exited.done() else await self._engine.call(attempt)

    async def _follow(self, output: Iterator[bytes], on_output: Callable[[bytes], None]) -> Exit:
        loop = asyncio.get_running_loop()

        def follow() -> Exit:
            for chunk in output:
                loop.call_soon_threadsafe(on_output, chunk)
            code = self._api.wait(self.id)["StatusCode"]
            # The flag is also set when the victim was a child whose parent carried on.
            return Exit(code, code != 0 and self._api.inspect_container(self.id)["State"]["OOMKilled"])

        ending = await self._engine.watch(follow)
        self._engine.start(self._engine.call(remove_container, self._api, self.id))
        return ending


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
