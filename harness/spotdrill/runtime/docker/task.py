"""A task of one or more containers, started in `depends_on` order and stopped in the reverse."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

import msgspec

from spotdrill.containers.engine import Engine
from spotdrill.errors import TestbedError
from spotdrill.history.events import Process
from spotdrill.runtime.contract import Exit, Launch
from spotdrill.runtime.docker import processes
from spotdrill.runtime.docker.container import TaskContainer
from spotdrill.spec.worker import MAIN_CONTAINER, Condition

# Output takes a few hops through the engine, and nothing says when the last of it has arrived.
_OUTPUT_SECONDS = 0.02


class DockerTask:
    exited: asyncio.Future[Exit]

    def __init__(self, engine: Engine, launch: Launch) -> None:
        self._engine = engine
        self._launch = launch
        self._specs = launch.service.containers
        self._containers: dict[str, TaskContainer] = {}
        self._ended_by: str | None = None
        self._is_stopping = False
        self._first_signals: list[asyncio.Task[None]] = []
        self._thawed = asyncio.Event()
        self._thawed.set()

    async def start(self, start_container: Callable[[str], Awaitable[TaskContainer]]) -> None:
        async def start_when_ready(name: str) -> None:
            for other, condition in self._specs[name].depends_on.items():
                await starts[other]
                await self._reach(other, condition)
            self._containers[name] = await start_container(name)

        starts = {name: self._engine.start(start_when_ready(name)) for name in self._specs}
        await asyncio.gather(*starts.values())
        self.exited = self._engine.start(self._wait())

    @property
    def stop_signal(self) -> str:
        return self._containers[MAIN_CONTAINER].stop_signal

    async def processes(self) -> tuple[Process, ...]:
        tree = await processes.process_tree(self._containers[MAIN_CONTAINER], self._launch.gateway.port)
        if tree and tree[0].handles_signal is False and self._running.keys() - self._needed_by(MAIN_CONTAINER):
            # A sidecar stops meanwhile, and its going may yet end a worker that is deaf to the signal.
            return (msgspec.structs.replace(tree[0], handles_signal=None), *tree[1:])
        return tree

    async def stop(self) -> None:
        """Returns once the containers that nothing depends on have their signal."""
        if self._is_stopping:
            return
        self._is_stopping = True
        stops = {name: self._engine.start(self._stop_in_turn(name)) for name in self._running}
        self._first_signals = [stop for name, stop in stops.items() if not self._dependents(name)]
        if self._thawed.is_set():
            await asyncio.gather(*self._first_signals)

    async def kill(self) -> None:
        running = self._running
        if running and self._ended_by is None:
            self._ended_by = MAIN_CONTAINER if MAIN_CONTAINER in running else next(iter(running))
        await asyncio.gather(*(it.signal("SIGKILL") for it in running.values()))

    async def freeze(self) -> None:
        self._thawed.clear()
        await asyncio.gather(*(it.pause() for it in self._running.values()))

    async def thaw(self) -> None:
        if not self._thawed.is_set():
            self._thawed.set()
            await asyncio.gather(*self._first_signals)  # so that a pending signal comes before any more work
            await asyncio.gather(*(it.unpause() for it in self._running.values()))

    async def settle(self, limit: float, cpu_limit: float | None = None) -> None:
        await asyncio.gather(*(processes.settle(it, limit, cpu_limit) for it in self._running.values()))
        await self.flush_output()

    def read_output(self) -> None:
        """Output is passed on as it arrives, so none is ever waiting."""

    async def flush_output(self) -> None:
        await asyncio.sleep(_OUTPUT_SECONDS)

    @property
    def _running(self) -> dict[str, TaskContainer]:
        return {name: it for name, it in self._containers.items() if not it.exited.done()}

    def _dependents(self, name: str) -> list[TaskContainer]:
        return [it for other, it in self._running.items() if name in self._specs[other].depends_on]

    def _needed_by(self, name: str) -> set[str]:
        return {name}.union(*(self._needed_by(other) for other in self._specs[name].depends_on))

    async def _reach(self, name: str, condition: Condition) -> None:
        container, limit = self._containers[name], self._launch.service.start_timeout
        try:
            async with asyncio.timeout(limit):
                if condition == "HEALTHY" and not await container.becomes_healthy():
                    raise TestbedError(f"The container {name} exited before it was healthy. Check its output")
                if condition in ("COMPLETE", "SUCCESS"):
                    code = (await asyncio.shield(container.exited)).code
                    if code and condition == "SUCCESS":
                        raise TestbedError(f"The container {name} had to succeed, but exited with status {code}")
        except TimeoutError:
            raise TestbedError(
                f"The container {name} did not reach {condition} within {limit:g}s. Raise `start_timeout`"
            ) from None

    async def _stop_in_turn(self, name: str) -> None:
        if dependents := self._dependents(name):
            await asyncio.wait([it.exited for it in dependents])
        await self._thawed.wait()  # Docker would thaw a container to hand it its stop signal
        container = self._containers[name]
        await container.signal(container.stop_signal)

    async def _wait(self) -> Exit:
        ends = {name: it.exited for name, it in self._containers.items()}
        essential = [name for name in self._specs if self._specs[name].essential]
        await asyncio.wait([ends[name] for name in essential], return_when=asyncio.FIRST_COMPLETED)
        if not self._is_stopping and self._ended_by is None:
            self._ended_by = next(name for name in essential if ends[name].done())
            await self.stop()
            await asyncio.wait(ends.values(), timeout=self._launch.service.stop_timeout)
            await self.kill()
        await asyncio.wait(ends.values())
        name = self._ended_by or MAIN_CONTAINER
        return replace(ends[name].result(), container=name if len(ends) > 1 else None)
