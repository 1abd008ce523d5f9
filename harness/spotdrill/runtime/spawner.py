"""The harness's side of the keeper."""

import asyncio
import json
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from spotdrill.errors import TestbedError


@dataclass
class Tree:
    """A process and all that it starts. They end together."""

    pid: int
    _line: socket.socket
    _unread: bytes = b""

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

    def kill(self) -> None:
        if self._line.fileno() != -1:
            self._line.shutdown(socket.SHUT_WR)


class Spawner:
    def __init__(self, isolate: bool = True) -> None:
        self._control, theirs = socket.socketpair()
        keeper = Path(__file__).with_name("keeper.py")
        with theirs:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper, str(theirs.fileno()), "isolate" if isolate else "group"],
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

    @cached_property
    def isolates(self) -> bool:
        """Whether this machine gives each tree a PID namespace."""
        return self._control.recv(1) == b"1"

    def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        outputs: tuple[int, int],
        isolate: bool = False,
        init: bool = False,
    ) -> socket.socket:
        """Ask for a tree without waiting for it. `attach` takes the result."""
        ours, theirs = socket.socketpair()
        request = {"command": list(command), "env": dict(env), "cwd": str(cwd), "isolate": isolate, "init": init}
        try:
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno(), *outputs])
            ours.sendall(json.dumps(request).encode() + b"\n")
        except OSError as error:
            ours.close()
            raise TestbedError(f"No process can be started: {error.strerror}.") from None
        ours.setblocking(False)
        return ours

    @staticmethod
    async def attach(line: socket.socket, program: str) -> Tree:
        try:
            first, _, rest = (await asyncio.get_running_loop().sock_recv(line, 4096)).partition(b"\n")
            news = json.loads(first or b'{"error": "the system refused a new process"}')
            if news["error"]:
                hint = " Check the command, and that it is on PATH." if "No such file" in news["error"] else ""
                raise TestbedError(f"`{program}` cannot be started: {news['error']}.{hint}")
        except BaseException:
            line.close()
            raise
        return Tree(news["pid"], line, rest)
