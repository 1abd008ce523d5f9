"""Lambda's execution environments: processes that run a handler, each spoken to over a line of JSON messages."""

import asyncio
import itertools
import json
import os
import shutil
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spotdrill.aws import Json
from spotdrill.errors import TestbedError

_RUNNERS = Path(__file__).with_name("runners")
_START_SECONDS = 120
_LARGEST_REPLY = 8 * 1024 * 1024  # past Lambda's own limit on a response
_MOST_WAITS = 4
_TAIL_BYTES = 2000
# A runner is handed its line as standard output. This moves it to descriptor 3, out of the handler's way.
_WITH_LINE = ("/bin/sh", "-c", 'exec "$@" 3<&1 1>&2', "sh")

# (command, environment, folder, (stdout, stderr)) -> a function that kills it and all that it started
Spawn = Callable[[Sequence[str], Mapping[str, str], Path, tuple[int, int]], Awaitable[Callable[[], object]]]


@dataclass(frozen=True, slots=True)
class Program:
    language: str
    interpreter: tuple[str, ...] | None
    folder: Path


class Sandbox:
    def __init__(self, on_output: Callable[[bytes], object]) -> None:
        self.tail = b""
        self.on_close: list[Callable[[], object]] = []
        self._on_output = on_output
        self._socket, self.far_line = socket.socketpair()
        self._output, self.far_output = os.pipe()
        self._writer: asyncio.StreamWriter | None = None
        os.set_blocking(self._output, False)

    async def connect(self) -> bool:
        """Called once a process has the far ends. False if it ended without a word."""
        self.far_line.close()
        os.close(self.far_output)
        asyncio.get_running_loop().add_reader(self._output, self._read_output)
        self._reader, self._writer = await asyncio.open_unix_connection(sock=self._socket, limit=_LARGEST_REPLY)
        return "ready" in await self._receive(_START_SECONDS)

    async def exchange(self, message: Json, patience: float) -> Json:
        """Let the handler run until it ends or sleeps. `patience` is in real seconds."""
        assert self._writer
        self._writer.write(json.dumps(message).encode() + b"\n")
        return await self._receive(patience)

    def close(self) -> None:
        if self._writer is None:
            return
        self._writer.close()
        self._writer = None
        asyncio.get_running_loop().remove_reader(self._output)
        os.close(self._output)
        for action in self.on_close:
            action()

    async def _receive(self, patience: float) -> Json:
        try:
            text = await self._read_line(patience)
        except TimeoutError:
            return {"outcome": "hung", "type": "Sandbox.Timedout", "message": f"no return or sleep in {patience:g}s"}
        except ValueError:
            return {"outcome": "crashed", "type": "Function.ResponseSizeTooLarge", "message": "it returned over 6 MB"}
        except ConnectionError:
            text = b""
        finally:
            self._read_output()
        if not text.endswith(b"\n"):
            return {"outcome": "crashed", "type": "Runtime.ExitError", "message": "its process ended"}
        reply: Json = json.loads(text)
        return reply

    async def _read_line(self, patience: float) -> bytes:
        """A machine with more to run than it has cores gets as much longer."""
        for waits in itertools.count(1):
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    return await self._reader.readline()
            if waits >= min(os.getloadavg()[0] / (os.cpu_count() or 1), _MOST_WAITS):
                break
        raise TimeoutError

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            if output := os.read(self._output, 1 << 16):
                self.tail = (self.tail + output)[-_TAIL_BYTES:]
                self._on_output(output)
            else:
                asyncio.get_running_loop().remove_reader(self._output)


class Sandboxes:
    """Python's are forked from one parent for each folder, which saves most of their start-up and memory.

    Each is killed by its parent, when a socket closes. Its process id may mean another process outside its namespace.
    """

    def __init__(self, spawn: Spawn, env: Mapping[str, str], seed: int) -> None:
        self._spawn = spawn
        self._env = env
        self._seed = seed
        self._parents: dict[Program, socket.socket] = {}
        self._kills: list[Callable[[], object]] = []
        self._open: set[Sandbox] = set()

    async def open(self, program: Program, env: Mapping[str, str], on_output: Callable[[bytes], object]) -> Sandbox:
        command = self._command(program)
        sandbox = Sandbox(on_output)
        self._open.add(sandbox)
        sandbox.on_close.append(lambda: self._open.discard(sandbox))
        ends = (sandbox.far_line.fileno(), sandbox.far_output)
        if program.language == "node":
            sandbox.on_close.append(await self._spawn(command, {**self._env, **env}, program.folder, ends))
        else:
            if program not in self._parents:
                self._parents[program], theirs = socket.socketpair()
                with theirs:
                    outputs = (theirs.fileno(), sandbox.far_output)
                    self._kills.append(await self._spawn(command, self._env, program.folder, outputs))
            leash, far_leash = socket.socketpair()
            sandbox.on_close.append(leash.close)
            with far_leash, suppress(ConnectionError):  # a parent that has died is reported below, with its output
                socket.send_fds(self._parents[program], [b"."], [*ends, far_leash.fileno()])
        if not await sandbox.connect():
            output = sandbox.tail.decode(errors="replace")
            raise TestbedError(f"`{command[len(_WITH_LINE)]}` could not start a handler.\n{output}".strip())
        return sandbox

    def close(self) -> None:
        for sandbox in list(self._open):
            sandbox.close()
        for parent in self._parents.values():
            parent.close()
        for kill in self._kills:
            kill()

    def _command(self, program: Program) -> list[str]:
        is_node = program.language == "node"
        first, *options = program.interpreter or ["node" if is_node else sys.executable]
        if not (found := shutil.which(first)):
            raise TestbedError(
                f"`{first}` is needed to run a handler, and was not found. Install it, or set `interpreter`."
            )
        if is_node:
            options += [f"--random-seed={self._seed % 2**30 + 1}", str(_RUNNERS / "node_runner.cjs")]
        else:
            options += ["-B", "-u", str(_RUNNERS / "python_runner.py")]
        return [*_WITH_LINE, found, *options]
