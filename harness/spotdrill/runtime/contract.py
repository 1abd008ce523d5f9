"""What the driver needs from a runtime."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from spotdrill.clock import Clock
from spotdrill.history.events import Process
from spotdrill.load.plan import Plan
from spotdrill.runtime.server_output import ServerOutput
from spotdrill.runtime.tracing import Tracing
from spotdrill.spec.service import Service

Serve = Callable[[], asyncio.BaseProtocol]  # takes one connection


@dataclass(frozen=True, slots=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Launch:
    task: str
    service: Service
    gateway: Address  # as the task sees it
    expand: Callable[[str], str]  # fills in `${...}`, for commands
    environment: Callable[[Mapping[str, str]], dict[str, str]]  # a container's own variables -> all that it gets
    on_output: Callable[[bytes], None]
    aliases: Mapping[int, int] = field(
        default_factory=dict
    )  # a dependency's usual port -> the exposed one to lead it to


@dataclass(frozen=True, slots=True)
class Server:
    """A dependency that is ready."""

    name: str
    ports: Mapping[int, int]  # each of its own, the main one first -> the loopback port of the engine that leads there
    untraced_because: str  # empty if it is on the clock
    output: ServerOutput
    aliases: Mapping[int, int] = field(default_factory=dict)  # a port that tasks may dial it at -> its own


@dataclass(frozen=True, slots=True)
class Exit:
    code: int  # 128 + N for death by signal N
    out_of_memory: bool = False
    container: str | None = None  # in a task of several, the one that ended it


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    stdout: str
    stderr: str


class Running(Protocol):
    """A started task. Every method does nothing once the task has ended."""

    @property
    def exited(self) -> asyncio.Future[Exit]:
        """Resolves when all its processes are gone and all its output has been passed on."""

    @property
    def stop_signal(self) -> str: ...

    async def processes(self) -> tuple[Process, ...]:
        """PID 1 first, and parents before their children. Empty where they cannot be seen."""

    async def stop(self) -> None:
        """Send the stop signal to PID 1 alone."""

    async def kill(self) -> None: ...

    async def freeze(self) -> None: ...

    async def thaw(self) -> None: ...

    async def execute(self, container: str, command: Sequence[str], limit: float) -> Finished | None:
        """Run a command on the task's own network and disk, off the clock. None if it outlasts `limit`."""

    async def settle(self, limit: float, cpu_limit: float | None = None) -> None:
        """For a host with no tracer: wait until no process seems to want the CPU, then pass on the output so far.

        It gives up after `limit` seconds, or once the processes have had `cpu_limit` seconds of the CPU.
        """

    def read_output(self) -> None:
        """Pass on whatever output can be had without waiting."""

    async def flush_output(self) -> None:
        """Pass on all that it has printed so far. Time does not pass meanwhile."""


class Host(Protocol):
    """A runtime's share for one scenario."""

    @property
    def tracing(self) -> Tracing | None:
        """The tracer that has every process of every task and dependency, from its first instruction."""

    @property
    def untraced_because(self) -> str:
        """If there is no tracer: why, and then what to do. It ends a sentence, and has no full stop."""

    @property
    def scratch(self) -> Path:
        """A folder that the scenario's tasks, dependencies and commands all see at this path."""

    @property
    def servers(self) -> list[Server]:
        """The scenario's own copy of each dependency that has a port."""

    async def share(self, files: Mapping[str, bytes]) -> str:
        """Put these where tasks and commands can read them. Returns the folder, as they see it."""

    async def expose(self, port: int, serve: Serve) -> Address:
        """Make a loopback port of the engine reachable from tasks. `serve` is what listens on it."""

    async def launch(self, launch: Launch) -> Running:
        """Raises TestbedError if the task cannot be started at all."""

    async def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float) -> Finished:
        """Run a command of the team's own, `jobs.send` or `done.check`, where it sees what a task sees."""


class Runtime(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def limits(self) -> tuple[str, ...]:
        """What cannot be checked on this machine, in sentences for the report."""

    def host(self, plan: Plan, clock: Clock) -> AbstractAsyncContextManager[Host]:
        """On the way out, it ends every task that it started. Any wait that ECS would make is on `clock`."""
