"""The process runtime: each task is PID 1 of a machine of its own, as far as this one allows."""

import asyncio
import os
import site
import socket
import tempfile
import termios
import tty
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError, say_once
from spotdrill.load.plan import Plan
from spotdrill.runtime.contract import Address, Finished, Launch, Serve, Server
from spotdrill.runtime.fence import layout
from spotdrill.runtime.fence.doors import Doors
from spotdrill.runtime.running_process import RunningProcess
from spotdrill.runtime.servers.processes import ProcessServers
from spotdrill.runtime.spawner import Fence, Gate, Spawner
from spotdrill.runtime.tracing import LONGEST_LINE, TURNED_OFF, Tracing, is_turned_off
from spotdrill.scratch import scratch_folder
from spotdrill.tracer.messages import FRONT, Dialling, GoOn

# Starts the dependencies that are containers, given the scenario's scratch folder and any obstacle to tracing.
Containers = Callable[[Plan, Path, str], AbstractAsyncContextManager[tuple[Tracing | None, list[Server]]]]

_WINDOW = (50, 1000)  # wide, or a logger that wraps lines could cut an id in two
_NO_PID_NAMESPACES = (
    "No PID namespaces here: PID 1's rules were applied to a process group, so a worker that acts on its own process "
    "id was not checked."
)
_NO_PROC = (
    "No PID namespaces or /proc here: a PID 1 with no SIGTERM handler dies of it, where on Fargate it would run on "
    "until stopTimeout. Use Docker to check that."
)
_SHARED_DISK = "Tasks shared this machine's disk, so work that a dead task kept in a file was not checked."
_SHARED_NETWORK = (
    "Tasks shared this machine's network, so two could not listen on one port, and only HTTPS_PROXY kept them from AWS."
)
_STUBS_BY_PROXY = (
    "Tasks have no network of their own here, so a client that ignores HTTPS_PROXY calls a stub's real host. "
    "Use --runtime docker, or give the worker ${stubs.NAME.url}."
)


class ProcessRuntime:
    name = "process"

    def __init__(
        self, spawner: Spawner, servers: ProcessServers | None = None, containers: Containers | None = None
    ) -> None:
        self._spawner, self._servers, self._containers = spawner, servers or ProcessServers(spawner), containers

    @property
    def limits(self) -> tuple[str, ...]:
        limits = [] if self._spawner.fences and not self.untraced_because else [_SHARED_NETWORK]
        if not self._spawner.isolates:
            return (_NO_PID_NAMESPACES if Path("/proc/self/task").is_dir() else _NO_PROC, _SHARED_DISK, *limits)
        return tuple(limits)

    @property
    def untraced_because(self) -> str:
        if is_turned_off():
            return TURNED_OFF
        obstacle = self._spawner.obstacle_to_tracing
        return obstacle and f"processes cannot be traced here: {obstacle}. Run the worker in Docker, or on plain Linux"

    @asynccontextmanager
    async def host(self, plan: Plan, clock: Clock) -> AsyncIterator["ProcessHost"]:
        testbed, why_not, tracing, servers = plan.testbed, self.untraced_because, None, list[Server]()
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(scratch_folder())
            (scratch := folder / "scratch").mkdir()
            if self._containers and testbed.needs_containers(tasks_do=False):
                tracing, servers = await stack.enter_async_context(self._containers(plan, scratch, why_not))
            if not (tracing or why_not):
                line = await asyncio.open_unix_connection(sock=self._spawner.start_tracer(), limit=LONGEST_LINE)
                tracing = stack.enter_context(closing(Tracing(*line)))
                tracing.set_date(plan.scenario.start_epoch)
            servers += await stack.enter_async_context(self._servers.started(testbed, False, scratch, tracing, why_not))
            host = ProcessHost(self._spawner, plan, scratch, tracing, why_not, servers)
            stack.push_async_callback(host.close)
            yield host


class ProcessHost:
    def __init__(
        self, spawner: Spawner, plan: Plan, scratch: Path, tracing: Tracing | None, why_not: str, servers: list[Server]
    ) -> None:
        self.tracing, self.untraced_because, self.scratch = tracing, why_not, scratch
        self._spawner = spawner
        self._testbed = plan.testbed
        self._homes = scratch.parent
        self._running: set[RunningProcess] = set()
        self._servers: dict[int, Serve] = {}
        self._doors: dict[str, Doors] = {}  # by task
        # Only the tracer can tell when a task wants a server of the user's.
        self._closes_network = bool(tracing) and spawner.fences and plan.testbed.network == "closed"
        self.servers = [server if self._closes_network else replace(server, aliases={}) for server in servers]
        if not self._closes_network and any(stub.host for stub in plan.testbed.stubs.values()):
            say_once(_STUBS_BY_PROXY)
        if tracing:
            tracing.on_dialling = partial(self._open_door, tracing)

    async def share(self, files: Mapping[str, bytes]) -> str:
        folder = tempfile.mkdtemp(dir=self._homes)
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return folder

    async def expose(self, port: int, serve: Serve) -> Address:
        self._servers[port] = serve
        return Address("127.0.0.1", port)

    async def launch(self, launch: Launch) -> RunningProcess:
        service, cwd = launch.service, self._folder(launch.service.cwd)
        command = [launch.expand(word) for word in service.command or ()]
        variables = launch.environment({**service.env, **service.secrets})
        environment = self._with_home(variables, has_own_network=self._closes_network)
        private = layout.private_folders(self._folder("."), cwd) if self._spawner.isolates else []
        with ExitStack() as undo:
            doors = None
            if self._closes_network:
                doors = self._doors[launch.task] = Doors(self._servers, launch.gateway.port, launch.aliases)
            undo.callback(self._close_doors, launch.task)
            shared = layout.shared_paths(self._testbed, service, self.scratch)
            fence = Fence(environment["HOME"], private, shared, doors.far_supply if doors else None)
            terminal, theirs = os.openpty()
            undo.callback(os.close, terminal)
            undo.callback(os.close, theirs)
            tty.setraw(theirs)
            termios.tcsetwinsize(theirs, _WINDOW)
            gate: Gate = "traced" if self.tracing else "untraced"
            line = self._spawner.start(command, environment, cwd, (theirs, theirs), True, service.init, gate, fence)
            disk = fence.home if private else ""
            tree = await self._spawner.attach(line, command[0], partial(self._adopt, launch, disk))
            undo.pop_all()
        for folder in tree.uncovered:
            say_once(f"Tasks share {folder}, which cannot be given a private layer here, so their files outlive them.")
        run_inside = partial(self._run, environment=environment, cwd=cwd, within=doors.supply if doors else None)
        running = RunningProcess(tree, (terminal, theirs), launch, self._spawner.isolates, run_inside)
        self._running.add(running)
        running.exited.add_done_callback(lambda _: self._forget(launch.task, running))
        return running

    async def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float) -> Finished:
        finished = await self._run(command, limit, self._with_home(environment), self._folder("."))
        if finished is None:
            raise TestbedError(f"`{command[0]}` did not finish within {limit:g}s.")
        return finished

    async def close(self) -> None:
        for running in self._running:
            await running.kill()
        await asyncio.gather(*(running.exited for running in self._running), return_exceptions=True)

    async def _run(
        self,
        command: Sequence[str],
        limit: float,
        environment: Mapping[str, str],
        cwd: Path,
        within: socket.socket | None = None,
    ) -> Finished | None:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            line = self._spawner.start(command, environment, cwd, (stdout.fileno(), stderr.fileno()), within=within)
            tree = await self._spawner.attach(line, command[0])
            try:
                code = await asyncio.wait_for(tree.wait(), limit)
            except TimeoutError:
                return None
            stdout.seek(0)
            stderr.seek(0)
            return Finished(code, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))

    async def _adopt(self, launch: Launch, disk: str, pid: int) -> None:
        if doors := self._doors.get(launch.task):
            await doors.open_gateway()
        if self.tracing:
            front = (FRONT, launch.gateway.port) if doors else None
            await self.tracing.adopt(launch.task, pid, front=front, has_doors=bool(doors), is_process=True, disk=disk)

    def _open_door(self, tracing: Tracing, dialling: Dialling) -> None:
        if doors := self._doors.get(dialling.tree):
            doors.expect((dialling.host, dialling.port), partial(tracing.send, GoOn(dialling.thread)))

    def _close_doors(self, task: str) -> None:
        if doors := self._doors.pop(task, None):
            doors.close()

    def _forget(self, task: str, running: RunningProcess) -> None:
        self._running.discard(running)
        self._close_doors(task)
        if self.tracing:
            self.tracing.release(task)

    def _folder(self, relative: str) -> Path:
        folder = self._testbed.path(relative)
        if not folder.is_dir():
            raise TestbedError(f"The working directory {folder} does not exist. Check `cwd`.")
        return folder

    def _with_home(self, environment: Mapping[str, str], has_own_network: bool = False) -> dict[str, str]:
        home = tempfile.mkdtemp(dir=self._homes)
        # Some SDKs find the home directory without $HOME, and would read the user's real profile.
        files = {"AWS_CONFIG_FILE": f"{home}/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": f"{home}/.aws/credentials"}
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),  # or the new home would hide what `pip install --user` put there
            **({} if has_own_network or self._testbed.network == "open" else _proxy(environment)),
            **environment,
            **files,
        }


def _proxy(environment: Mapping[str, str]) -> dict[str, str]:
    """The AWS CLI v1 and older SDKs ignore the endpoint. Outside a fence, the gateway is their proxy."""
    proxy = {"HTTPS_PROXY": environment.get("AWS_ENDPOINT_URL", ""), "NO_PROXY": "localhost,127.0.0.1,::1"}
    return proxy | {name.lower(): value for name, value in proxy.items()} | {"NODE_USE_ENV_PROXY": "1"}
