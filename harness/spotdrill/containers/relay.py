"""Carries TCP connections both ways over one pair of pipes.

Both ends run this file. The far one gets it through `docker exec`, so it needs only the standard library, and the
engine reaches it wherever the Docker API reaches: no port is published, and no route to the host is needed.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import socket
import struct
import sys
from collections.abc import Coroutine
from typing import Any

_HEADER = struct.Struct("!BII")  # kind, stream, length
_LISTEN, _UNLISTEN, _KNOCK, _ANSWER, _OPEN, _DATA, _CLOSE, _RESET = range(8)
_CHUNK = 1 << 16
_ENDED = b"the relay has ended"


class Relay:
    """One end. Streams that the near end opens have even numbers, and the far end's are odd."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, near: bool) -> None:
        self._reader = reader
        self._writer = writer
        self._near = near
        self._numbers = itertools.count(0 if near else 1, 2)
        self._inboxes: dict[int, asyncio.Queue[bytes]] = {}
        self._outbox: list[bytes] = []
        self._reset: set[int] = set()
        self._servers: dict[int, asyncio.Server] = {}
        self._answers: dict[int, asyncio.Future[bytes]] = {}
        self._exposed: dict[int, int] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.has_ended = False

    async def expose(self, port: int, far_host: str, far_port: int) -> int:
        """Have the far end listen, and pass its callers to a loopback port here. Returns a ticket for `withdraw`."""
        ticket = next(self._numbers)
        self._exposed[ticket] = port
        if problem := await self._ask(_LISTEN, ticket, far_host, far_port, port):
            raise ConnectionError(problem)
        return ticket

    async def accepts(self, host: str, port: int) -> bool:
        """Whether the far end can connect there."""
        return not await self._ask(_KNOCK, next(self._numbers), host, port)

    def withdraw(self, ticket: int) -> None:
        self._exposed.pop(ticket, None)
        self._send(_UNLISTEN, ticket)

    async def reach(self, far_port: int) -> int:
        """A loopback port here that leads to one of the far end's."""
        server = await self._listen(next(self._numbers), "127.0.0.1", 0, far_port)
        return int(server.sockets[0].getsockname()[1])

    async def run(self) -> None:
        """Until the other end goes away."""
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    kind, stream, length = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                    self._handle(kind, stream, await self._reader.readexactly(length))
        finally:
            self.has_ended = True
            for server in self._servers.values():
                server.close()
            for inbox in self._inboxes.values():
                inbox.put_nowait(b"")
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result(_ENDED)

    def _handle(self, kind: int, stream: int, payload: bytes) -> None:
        if kind in (_DATA, _CLOSE):
            if stream in self._inboxes:
                self._inboxes[stream].put_nowait(payload)
        elif kind == _RESET and stream in self._inboxes:
            self._reset.add(stream)
        elif kind == _OPEN:
            self._inboxes[stream] = asyncio.Queue()
            self._start(self._dial(stream, int(payload)))
        elif kind == _ANSWER:
            if not (answer := self._answers.pop(stream)).done():
                answer.set_result(payload)
        elif kind in (_LISTEN, _KNOCK) and not self._near:
            self._start(self._answer(kind, stream, *json.loads(payload)))
        elif kind == _UNLISTEN and stream in self._servers:
            self._servers.pop(stream).close()

    async def _ask(self, kind: int, ticket: int, *arguments: object) -> str:
        """Returns what went wrong, if anything."""
        if self.has_ended:
            return _ENDED.decode()
        self._answers[ticket] = asyncio.get_running_loop().create_future()
        self._send(kind, ticket, json.dumps(arguments).encode())
        return (await self._answers[ticket]).decode()

    async def _answer(self, kind: int, ticket: int, host: str, port: int, target: int = 0) -> None:
        try:
            if kind == _LISTEN:
                await self._listen(ticket, host, port, target)
            else:
                _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), 2)
                writer.close()
        except (OSError, asyncio.TimeoutError) as error:  # noqa: UP041 - two classes before Python 3.11
            self._send(_ANSWER, ticket, repr(error).encode())
        else:
            self._send(_ANSWER, ticket)

    async def _listen(self, ticket: int, host: str, port: int, target: int) -> asyncio.Server:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            stream = next(self._numbers)
            self._inboxes[stream] = asyncio.Queue()
            self._send(_OPEN, stream, str(target).encode())
            self._start(self._carry(stream, reader, writer))

        # The near end may have been given a port again before its last use was withdrawn.
        for old in [it for it, server in self._servers.items() if server.sockets[0].getsockname() == (host, port)]:
            self._servers.pop(old).close()
        server = self._servers[ticket] = await asyncio.start_server(accept, host, port, backlog=1024)
        return server

    async def _dial(self, stream: int, port: int) -> None:
        try:
            if self._near and port not in self._exposed.values():
                raise ConnectionRefusedError  # nothing else on this machine is a container's business
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            del self._inboxes[stream]
            self._send(_CLOSE, stream)
        else:
            await self._carry(stream, reader, writer)

    async def _carry(self, stream: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A hang-up on either side closes the other at once: that is how the gateway sees an abandoned poll.

        A task's reset is passed on as a reset, by which the gateway knows a reply that was never read.
        """

        async def deliver() -> None:
            while (data := await inbox.get()) and not writer.is_closing():
                writer.write(data)
            if stream in self._reset and not writer.is_closing():
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._reset.discard(stream)
            writer.close()

        inbox = self._inboxes[stream]
        self._start(deliver())
        with contextlib.suppress(OSError):
            while data := await reader.read(_CHUNK):
                self._send(_DATA, stream, data)
                await self._writer.drain()
        if isinstance(reader.exception(), ConnectionResetError) and not self._near:
            self._send(_RESET, stream)
        self._send(_CLOSE, stream)
        self._inboxes.pop(stream).put_nowait(b"")

    def _send(self, kind: int, stream: int, payload: bytes = b"") -> None:
        if not self._outbox:
            asyncio.get_running_loop().call_soon(self._flush)
        self._outbox += (_HEADER.pack(kind, stream, len(payload)), payload)

    def _flush(self) -> None:
        """Frames go together, since each write wakes several of Docker's processes."""
        frames, self._outbox = self._outbox, []
        if not self.has_ended and not self._writer.is_closing():
            self._writer.write(b"".join(frames))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _serve_standard_streams() -> None:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    pipe, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout
    )
    await Relay(reader, asyncio.StreamWriter(pipe, protocol, None, loop), near=False).run()


if __name__ == "__main__":
    asyncio.run(_serve_standard_streams())
