"""A task of one or more containers, started in `depends_on` order and stopped in the reverse."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import msgspec

from spotdrill.clock import Clock
from spotdrill.containers.engine import Engine
from spotdrill.errors import TestbedError
from spotdrill.history.events import Process
from spotdrill.runtime.contract import Exit, Finished, Launch
from spotdrill.runtime.docker import processes
from spotdrill.runtime.docker.commands import execute
from spotdrill.runtime.docker.container import TaskContainer
from spotdrill.spec.worker import MAIN_CONTAINER, Condition


class DockerTask:
    def __init__(self, engine: Engine, launch: Launch, clock: Clock) -> None:
        self.exited: asyncio.Future[Exit] = asyncio.get_running_loop().create_future()
        self._clock = clock
        self._engine = engine
        self._launch = launch
        self._specs = launch.service.containers
        self._containers: dict[str, TaskContainer] = {}
        self._ended_by: str | None = None
        self._is_stopping = False
        self._is_frozen = False
        self._signals: dict[str, asyncio.Task[None]] = {}

    async def start(self, start_container: Callable[[str], Awaitable[TaskContainer]]) -> None:
        async def start_when_ready(name: str) -> None:
            for other, condition in self._specs[name].depends_on.items():
                await starts[other]
                await self._reach(other, condition)
            self._containers[name] = await start_container(name)

        starts = {name: self._engine.start(start_when_ready(name)) for name in self._specs}
        await asyncio.gather(*starts.values())
        for name in self._specs:
            self._engine.start(self._follow(name))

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
        self._is_stopping = True
        await self._signal_in_turn()

    async def kill(self) -> None:
        running = self._running
        if running and self._ended_by is None:
            self._ended_by = MAIN_CONTAINER if MAIN_CONTAINER in running else next(iter(running))
        await asyncio.gather(*(it.signal("SIGKILL") for it in running.values()))

    async def execute(self, container: str, command: Sequence[str], limit: float) -> Finished | None:
        engine, place = self._engine, self._containers[container].id
        try:
            async with asyncio.timeout(limit):
                finished = await engine.watch(lambda: execute(engine.api, place, list(command), {}))
        except TimeoutError:
            return None
        return finished or Finished(127, "", f"`{command[0]}` is not in the image")

    async def freeze(self) -> None:
        self._is_frozen = True
        await asyncio.gather(*(it.pause() for it in self._running.values()))

    async def thaw(self) -> None:
        if self._is_frozen:
            self._is_frozen = False
            await self._signal_in_turn()  # so that a pending signal comes before any more work
            await asyncio.gather(*(it.unpause() for it in self._running.values()))

    async def settle(self, limit: float, cpu_limit: float | None = None) -> None:
        await asyncio.gather(*(processes.settle(it, limit, cpu_limit) for it in self._running.values()))
        await self.flush_output()

    def read_output(self) -> None:
        """Output is passed on as it arrives, so none is ever waiting."""

    async def flush_output(self) -> None:
        await asyncio.gather(*(container.flush_output() for container in self._running.values()))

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

    async def _signal_in_turn(self) -> None:
        if not self._is_stopping or self._is_frozen:  # Docker would thaw a container to hand it its stop signal
            return
        for name, container in self._running.items():
            if name not in self._signals and not self._dependents(name):
                self._signals[name] = self._engine.start(container.signal(container.stop_signal))
        await asyncio.gather(*map(asyncio.shield, self._signals.values()))

    async def _follow(self, name: str) -> None:
        """No time is skipped between a container's last instruction and all that follows from its exit."""
        try:
            await self._containers[name].exited
            if self._specs[name].essential and not self._is_stopping and self._ended_by is None:
                self._ended_by, self._is_stopping = name, True
                deadline = self._engine.start(self._kill_after_stop_timeout())
                self.exited.add_done_callback(lambda _: deadline.cancel())
            await self._signal_in_turn()
            if not self._running and not self.exited.done():
                self.exited.set_result(self._ending())
        except Exception as error:
            if not self.exited.done():
                self.exited.set_exception(error)
        finally:
            self._containers[name].release()

    async def _kill_after_stop_timeout(self) -> None:
        await self._clock.sleep(self._launch.service.stop_timeout)
        with self._clock.held():
            await self.kill()

    def _ending(self) -> Exit:
        name = self._ended_by or MAIN_CONTAINER
        return replace(self._containers[name].exited.result(), container=name if len(self._specs) > 1 else None)
