"""The process runtime: each task is PID 1 of a namespace of its own, with a terminal for its output."""

import asyncio
import os
import signal
import site
import tempfile
import termios
import tty
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from spotdrill.history.events import Process
from spotdrill.load.plan import Plan
from spotdrill.runtime import procfs
from spotdrill.runtime.contract import Address, Exit, Finished, Launch
from spotdrill.runtime.spawner import Spawner, Tree
from spotdrill.runtime.tracing import LONGEST_LINE, TURNED_OFF, Tracing, is_turned_off
from spotdrill.scratch import scratch_folder

_WINDOW = (50, 1000)  # wide, or a logger that wraps lines could cut an id in two
_READS_AT_ONCE = 32  # more than a terminal buffers, yet a flood cannot starve the event loop


class ProcessRuntime:
    name = "process"

    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner

    @property
    def limits(self) -> tuple[str, ...]:
        if self._spawner.isolates:
            return ()
        if Path("/proc/self/task").is_dir():
            return ("No PID namespaces here: PID 1's rules were applied to a process group, so a worker that acts on "
                    "its own process id was not checked.",)  # fmt: skip
        return ("No PID namespaces or /proc here: a PID 1 with no SIGTERM handler dies of it, where on Fargate it "
                "would run on until stopTimeout. Use Docker to check that.",)  # fmt: skip

    @property
    def untraced_because(self) -> str:
        if is_turned_off():
            return TURNED_OFF
        obstacle = self._spawner.obstacle_to_tracing
        return obstacle and f"processes cannot be traced here: {obstacle}. Run the worker in Docker, or on plain Linux"

    @asynccontextmanager
    async def host(self, plan: Plan, clock: Clock) -> AsyncIterator["ProcessHost"]:
        with scratch_folder() as homes:
            host = ProcessHost(self._spawner, plan, homes, self.untraced_because)
            try:
                if not host.untraced_because:
                    line = await asyncio.open_unix_connection(sock=self._spawner.start_tracer(), limit=LONGEST_LINE)
                    host.tracing = Tracing(*line)
                yield host
            finally:
                await host.close()


class ProcessHost:
    def __init__(self, spawner: Spawner, plan: Plan, homes: Path, untraced_because: str) -> None:
        self.tracing: Tracing | None = None
        self.untraced_because = untraced_because
        self._spawner = spawner
        self._testbed = plan.testbed
        self._homes = homes
        self._running: set[RunningProcess] = set()

    async def expose(self, port: int) -> Address:
        return Address("127.0.0.1", port)

    async def launch(self, launch: Launch) -> "RunningProcess":
        service = launch.service
        command = [launch.expand(word) for word in service.command or ()]
        environment = self._with_home(launch.environment({**service.env, **service.secrets}))
        terminal, theirs = os.openpty()
        try:
            tty.setraw(theirs)
            termios.tcsetwinsize(theirs, _WINDOW)
            cwd = self._folder(service.cwd)
            line = self._spawner.start(
                command,
                environment,
                cwd,
                (theirs, theirs),
                True,
                service.init,
                "traced" if self.tracing else "untraced",
            )
            tree = await self._spawner.attach(line, command[0], partial(self._adopt, launch.task))
        except BaseException:
            os.close(terminal)
            os.close(theirs)
            raise
        running = RunningProcess(tree, (terminal, theirs), launch, self._spawner.isolates)
        self._running.add(running)
        running.exited.add_done_callback(lambda _: self._forget(launch.task, running))
        return running

    async def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float) -> Finished:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            outputs = (stdout.fileno(), stderr.fileno())
            line = self._spawner.start(command, self._with_home(environment), self._folder("."), outputs)
            tree = await self._spawner.attach(line, command[0])
            try:
                code = await asyncio.wait_for(tree.wait(), limit)
            except TimeoutError:
                raise TestbedError(f"`{command[0]}` did not finish within {limit:g}s.") from None
            stdout.seek(0)
            stderr.seek(0)
            return Finished(code, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))

    async def close(self) -> None:
        for running in self._running:
            await running.kill()
        await asyncio.gather(*(running.exited for running in self._running), return_exceptions=True)
        if self.tracing:
            self.tracing.close()

    async def _adopt(self, task: str, pid: int) -> None:
        if self.tracing:
            await self.tracing.adopt(task, pid)

    def _forget(self, task: str, running: "RunningProcess") -> None:
        self._running.discard(running)
        if self.tracing:
            self.tracing.release(task)

    def _folder(self, relative: str) -> Path:
        folder = self._testbed.path(relative)
        if not folder.is_dir():
            raise TestbedError(f"The working directory {folder} does not exist. Check `cwd`.")
        return folder

    def _with_home(self, environment: Mapping[str, str]) -> dict[str, str]:
        home = tempfile.mkdtemp(dir=self._homes)
        # Some SDKs find the home directory without $HOME, and would read the user's real profile.
        files = {"AWS_CONFIG_FILE": f"{home}/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": f"{home}/.aws/credentials"}
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),  # or the new home would hide what `pip install --user` put there
            **self._fence(environment),
            **environment,
            **files,
        }

    def _fence(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The AWS CLI v1 and older SDKs ignore the endpoint. As their proxy, the gateway refuses them and says why."""
        if self._testbed.network != "closed":
            return {}
        proxy = {"HTTPS_PROXY": environment.get("AWS_ENDPOINT_URL", ""), "NO_PROXY": "localhost,127.0.0.1,::1"}
        return proxy | {name.lower(): value for name, value in proxy.items()}


class RunningProcess:
    stop_signal = "SIGTERM"

    def __init__(self, tree: Tree, terminal: tuple[int, int], launch: Launch, isolated: bool) -> None:
        self._tree = tree
        # Our copy of the task's end stays open, so that a task may close its own and open /dev/stdout again.
        self._terminal, self._theirs = terminal
        self._on_output: Callable[[bytes], None] = launch.on_output
        self._port = launch.gateway.port
        self._init = launch.service.init
        self._isolated = isolated
        os.set_blocking(self._terminal, False)
        asyncio.get_running_loop().add_reader(self._terminal, self.read_output)
        self.exited: asyncio.Future[Exit] = asyncio.ensure_future(self._wait())

    async def processes(self) -> tuple[Process, ...]:
        found = procfs.process_tree(self._tree.pid, signal.SIGTERM, self._port)
        return (Process("init", 0, True), *found[1:]) if self._init and found else found

    async def stop(self) -> None:
        # The kernel drops a signal that a real PID 1 has no handler for.
        if self._isolated or self._init or procfs.handles(self._tree.pid, signal.SIGTERM) is not False:
            self._tree.signal(signal.SIGTERM)

    async def kill(self) -> None:
        self._tree.kill()

    async def freeze(self) -> None:
        self._tree.signal_all(signal.SIGSTOP, self._pids)

    async def thaw(self) -> None:
        self._tree.signal_all(signal.SIGCONT, self._pids)

    async def settle(self, limit: float, cpu_limit: float | None = None) -> None:
        if not self.exited.done():
            await procfs.settle(self._tree.pid, limit, cpu_limit)
            self.read_output()

    def read_output(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(_READS_AT_ONCE if self._terminal >= 0 else 0):
                self._on_output(os.read(self._terminal, 65536))

    async def flush_output(self) -> None:
        self.read_output()

    def _pids(self) -> list[int]:
        return [pid for pid, _ in procfs.pids(self._tree.pid)]

    async def _wait(self) -> Exit:
        try:
            return Exit(await self._tree.wait())
        finally:
            self.read_output()
            asyncio.get_running_loop().remove_reader(self._terminal)
            os.close(self._terminal)
            os.close(self._theirs)
            self._terminal = -1
