"""The harness's side of the keeper."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from spotdrill.errors import TestbedError

Gate = Literal["traced", "untraced"]


@dataclass(frozen=True, slots=True)
class Fence:
    home: str = ""  # an empty folder
    private: Sequence[str] = ()  # folders in which its writes die with it
    shared: Sequence[str] = ()  # paths in those that stay as they are
    supply: socket.socket | None = None  # it gets a network of its own, whose sockets are asked for on this


@dataclass
class Tree:
    """A process and all that it starts. They end together."""

    pid: int
    _line: socket.socket
    _unread: bytes = b""
    _handle: int | None = None  # a pidfd, where the system has them: unlike an id, it cannot come to mean a stranger
    uncovered: Sequence[str] = ()  # the folders that should have been private, and are not

    async def wait(self) -> int:
        """The exit status, once every process is gone. Cancelling this kills them."""
        try:
            while not self._unread.endswith(b"\n"):
                if not (more := await asyncio.get_running_loop().sock_recv(self._line, 4096)):
                    raise TestbedError("The process that watches over a task was killed from outside.")
                self._unread += more
            return int(json.loads(self._unread)["code"])
        finally:
            self._line.close()
            if self._handle is not None:
                os.close(self._handle)

    def signal(self, number: int) -> None:
        """To the first process alone."""
        with suppress(ProcessLookupError):
            if self._line.fileno() != -1:
                os.kill(self.pid, number) if self._handle is None else signal.pidfd_send_signal(self._handle, number)

    def signal_all(self, number: int, members: Callable[[], list[int]]) -> None:
        """An id may be reused at any moment, so each process is pinned with a pidfd and then found again."""
        if self._line.fileno() == -1:
            return
        with suppress(ProcessLookupError), ExitStack() as closing:
            if self._handle is None:
                os.killpg(self.pid, number)
                return
            handles = {}
            for pid in members():
                with suppress(ProcessLookupError):
                    handles[pid] = os.pidfd_open(pid)
                    closing.callback(os.close, handles[pid])
            confirmed = [handles[pid] for pid in members() if pid in handles]
            signal.pidfd_send_signal(self._handle, 0)  # or the tree may have been a stranger's
            for handle in confirmed or [self._handle]:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, number)

    def kill(self) -> None:
        if self._line.fileno() != -1:
            self._line.shutdown(socket.SHUT_WR)


class Spawner:
    def __init__(self, trace: bool = True) -> None:
        self._control, theirs = socket.socketpair()
        keeper = Path(__file__).with_name("keeper.py")
        modes = ("group" if os.environ.get("SPOTDRILL_NO_NAMESPACES") else "isolate", "trace" if trace else "plain")
        with theirs:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper, str(theirs.fileno()), *modes],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,  # Ctrl-C is for the harness, which ends things in order
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._control.close()
        self._keeper.wait()

    @property
    def isolates(self) -> bool:
        """Whether this machine gives each tree a PID namespace."""
        return bool(self._machine.get("isolates"))

    @property
    def fences(self) -> bool:
        """Whether it can give a tree a network of its own too."""
        return bool(self._machine.get("fences"))

    @property
    def obstacle_to_tracing(self) -> str:
        """Empty if there is none."""
        return str(self._machine.get("obstacle", "no process can be started"))

    @cached_property
    def _machine(self) -> dict[str, object]:
        return dict(json.loads(self._control.recv(4096) or b"{}"))

    def start_tracer(self) -> socket.socket:
        return self._ask((), b"")

    def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        outputs: tuple[int, int],
        isolate: bool = False,
        init: bool = False,
        gate: Gate | None = None,
        fence: Fence = Fence(),
        within: socket.socket | None = None,
    ) -> socket.socket:
        """Ask for a tree without waiting for it. `attach` takes the result. `within` is another tree's supply."""
        request = {"command": list(command), "env": dict(env), "cwd": str(cwd)}
        ways = {"isolate": isolate, "init": init, "gate": gate}
        disk = {"home": fence.home, "private": fence.private, "shared": fence.shared}
        supply = [fence.supply.fileno()] if fence.supply else []
        return self._ask([*outputs, *supply], json.dumps(request | ways | disk).encode() + b"\n", within)

    @staticmethod
    async def attach(line: socket.socket, program: str, adopt: Callable[[int], Awaitable[None]] | None = None) -> Tree:
        """A tree with a `gate` needs `adopt`, and waits to run its command until that has returned."""
        handle = None
        try:
            news, rest = await _next_news(line, program)
            if adopt:
                with suppress(AttributeError, OSError):
                    handle = os.pidfd_open(news["pid"])
                await adopt(news["pid"])
                line.send(b".")
                news, rest = await _next_news(line, program)
        except BaseException:
            line.close()
            if handle is not None:
                os.close(handle)
            raise
        return Tree(news["pid"], line, rest, handle, news["uncovered"])

    def _ask(self, outputs: Sequence[int], request: bytes, within: socket.socket | None = None) -> socket.socket:
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(within or self._control, [b"."], [theirs.fileno(), *outputs])
            ours.sendall(request)
        except OSError as error:
            ours.close()
            raise TestbedError(f"No process can be started: {error.strerror}.") from None
        ours.setblocking(False)
        return ours


async def _next_news(line: socket.socket, program: str) -> tuple[dict[str, Any], bytes]:
    """The shepherd's next line, and what came after it."""
    first, _, rest = (await asyncio.get_running_loop().sock_recv(line, 4096)).partition(b"\n")
    news = json.loads(first or b'{"error": "the system refused a new process"}')
    if news["error"]:
        hint = " Check the command, and that it is on PATH." if "No such file" in news["error"] else ""
        raise TestbedError(f"`{program}` cannot be started: {news['error']}.{hint}")
    return news, rest
