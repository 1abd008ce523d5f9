"""A task that runs as processes, with a terminal for its output."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from spotdrill.history.events import Process
from spotdrill.runtime import procfs
from spotdrill.runtime.contract import Exit, Finished, Launch
from spotdrill.runtime.spawner import Tree

Run = Callable[[Sequence[str], float], Awaitable[Finished | None]]  # a command and its time limit

_READS_AT_ONCE = 32  # more than a terminal buffers, yet a flood cannot starve the event loop


class RunningProcess:
    stop_signal = "SIGTERM"

    def __init__(self, tree: Tree, terminal: tuple[int, int], launch: Launch, isolated: bool, run: Run) -> None:
        self._tree = tree
        # Our copy of the task's end stays open, so that a task may close its own and open /dev/stdout again.
        self._terminal, self._theirs = terminal
        self._on_output: Callable[[bytes], None] = launch.on_output
        self._port = launch.gateway.port
        self._init = launch.service.init
        self._isolated = isolated
        self._run = run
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

    async def execute(self, container: str, command: Sequence[str], limit: float) -> Finished | None:
        return await self._run(command, limit)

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
