"""Runs dependencies as processes of this machine, each on a port of its own and under the scenario's tracer."""

import asyncio
import os
import secrets
import shutil
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from spotdrill.errors import TestbedError
from spotdrill.runtime.contract import Server
from spotdrill.runtime.server_output import ServerOutput
from spotdrill.runtime.servers import postgres
from spotdrill.runtime.servers.presets import PRESETS
from spotdrill.runtime.spawner import Spawner, Tree
from spotdrill.runtime.tracing import Tracing
from spotdrill.scratch import scratch_folder
from spotdrill.spec.dependencies import PORT, Dependency
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import expand

_PORTS = range(20_000, 32_000)  # below those that the system hands out, so none is taken before its server binds it
_KNOCK_SECONDS = 0.02
_SHOWN_LINES = 10
_PIPE_BYTES = 1024 * 1024  # the most that one holds


class ProcessServers(ExitStack):
    """A run's."""

    def __init__(self, spawner: Spawner) -> None:
        super().__init__()
        self._spawner = spawner
        self._ports: set[int] = set()
        self._template: asyncio.Future[postgres.Template] | None = None

    @asynccontextmanager
    async def started(
        self, testbed: Testbed, tasks_in_containers: bool, scratch: Path, tracing: Tracing | None, why_not: str
    ) -> AsyncIterator[list[Server]]:
        """Those of one scenario that run as processes. Raises TestbedError if one never gets ready, or ends early."""
        wanted = {
            name: spec for name, spec in testbed.dependencies.items() if not spec.runs_in_container(tasks_in_containers)
        }
        async with AsyncExitStack() as cleanup:
            running = [
                await self._launch(name, spec, testbed, scratch, tracing, cleanup) for name, spec in wanted.items()
            ]
            for process in running:
                await process.wait_until_ready()
            yield [Server(each.name, {each.port: each.port}, why_not, each.pipe.output) for each in running]
            for process in running:
                process.check()

    async def _launch(
        self,
        name: str,
        spec: Dependency,
        testbed: Testbed,
        scratch: Path,
        tracing: Tracing | None,
        undo: AsyncExitStack,
    ) -> "_Process":
        port, home = self._free_port(), undo.enter_context(scratch_folder())
        undo.callback(self._ports.discard, port)
        values = {"python": sys.executable, "scratch": str(scratch)}
        command = [_filled(word, port, values) for word in spec.command or ()]
        if spec.server == "postgres":
            self._template = self._template or asyncio.ensure_future(asyncio.to_thread(postgres.Template, self))
            command, data = await asyncio.to_thread((await asyncio.shield(self._template)).copy, port)
            undo.push_async_callback(asyncio.to_thread, shutil.rmtree, data, ignore_errors=True)
        elif spec.server:
            preset = PRESETS[spec.server]
            command = [preset.program, "--port", str(port), "--bind", "127.0.0.1", "--dir", str(home), *preset.flags]
        variables = {key: _filled(value, port, values) for key, value in spec.env.items()}
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), **variables}
        folder, adopt = home if spec.server else testbed.path("."), partial(_adopt, tracing, f"/{name}")
        pipe = undo.enter_context(closing(_Pipe()))
        outputs = pipe.far_end, pipe.far_end
        line = self._spawner.start(
            command, environment, folder, outputs, True, gate="traced" if tracing else "untraced"
        )
        process = _Process(name, spec, port, pipe, await self._spawner.attach(line, command[0], adopt))
        if tracing:
            process.exited.add_done_callback(lambda _: tracing.release(f"/{name}"))
        undo.push_async_callback(process.stop, is_isolated=self._spawner.isolates)
        return process

    def _free_port(self) -> int:
        while True:
            with suppress(OSError):
                if (port := secrets.choice(_PORTS)) not in self._ports:
                    socket.create_server(("127.0.0.1", port)).close()
                    self._ports.add(port)
                    return port


def _filled(text: str, port: int, values: Mapping[str, str]) -> str:
    return expand(text.replace(PORT, str(port)), values)


async def _adopt(tracing: Tracing | None, tree: str, pid: int) -> None:
    if tracing:
        await tracing.adopt(tree, pid, is_process=True)


class _Pipe:
    def __init__(self) -> None:
        self.output = ServerOutput()
        self._end, self.far_end = os.pipe()
        os.set_blocking(self._end, False)
        asyncio.get_running_loop().add_reader(self._end, self.read)

    def read(self) -> None:
        with suppress(BlockingIOError):
            self.output.feed(os.read(self._end, _PIPE_BYTES))

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._end)
        os.close(self._end)
        os.close(self.far_end)


class _Process:
    def __init__(self, name: str, spec: Dependency, port: int, pipe: _Pipe, tree: Tree) -> None:
        self.name, self.port, self.pipe = name, port, pipe
        self.exited = asyncio.ensure_future(tree.wait())
        self._spec, self._tree = spec, tree

    async def wait_until_ready(self) -> None:
        deadline = time.monotonic() + self._spec.start_timeout
        while not await (postgres.has_started if self._spec.server == "postgres" else _accepts)(self.port):
            self.check()
            if time.monotonic() > deadline:
                limit = f"{self._spec.start_timeout:g}s"
                raise self._failure(f"did not accept a connection on 127.0.0.1 at {PORT} within {limit}")
            await asyncio.sleep(_KNOCK_SECONDS)

    def check(self) -> None:
        if self.exited.done():
            hint = ". It must stay in the foreground" if not self.exited.result() else ""
            raise self._failure(f"exited with status {self.exited.result()}{hint}")

    async def stop(self, is_isolated: bool) -> None:
        if self._spec.server == "postgres" and not is_isolated:  # or its shared memory would stay on the machine
            self._tree.signal(signal.SIGQUIT)
            await asyncio.wait([self.exited], timeout=2)
        self._tree.kill()
        await asyncio.gather(self.exited, return_exceptions=True)

    def _failure(self, what: str) -> TestbedError:
        self.pipe.read()
        lines = self.pipe.output.tail.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]
        said = "Its last output:\n" + "\n".join(lines) if lines else "It printed nothing."
        return TestbedError(f"The dependency {self.name} {what}. {said}")


async def _accepts(port: int) -> bool:
    try:
        (await asyncio.open_connection("127.0.0.1", port))[1].close()
    except OSError:
        return False
    return True
