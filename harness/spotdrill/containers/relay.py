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
from collections.abc import AsyncIterator, Coroutine, Iterable, Mapping
from typing import Any

_HEADER = struct.Struct("!BII")  # kind, stream, length
_LISTEN, _UNLISTEN, _KNOCK, _ANSWER, _OPEN, _DATA, _CLOSE, _RESET, _NAME = range(9)
_CHUNK = 1 << 16
_NAME_PORT, _ADDRESS_QUESTION = 53, b"\0\1\0\1"
_ROUTE_SECONDS = 0.5  # a container with no tracer may call before the near end has heard of its address
_ENDED = b"the relay has ended"


class _NameServer(asyncio.DatagramProtocol):
    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def datagram_received(self, data: bytes, addr: Any) -> None:
        question = data[12 : data.find(b"\0", 12) + 1 + len(_ADDRESS_QUESTION)]
        has_answer = question.endswith(_ADDRESS_QUESTION)
        header = data[:2] + struct.pack("!5H", 0x8180, 1, has_answer, 0, 0)  # a reply, with no error
        address = socket.inet_aton(self._transport.get_extra_info("sockname")[0])
        record = b"\xc0\x0c" + _ADDRESS_QUESTION + struct.pack("!IH", 60, 4) + address
        self._transport.sendto(header + question + record * has_answer, addr)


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
        self._fronts: dict[tuple[str, int], asyncio.Future[str]] = {}
        self.routes: dict[str, Mapping[int, int]] = {}  # a caller's address -> a port of the front -> an exposed one
        self.has_ended = False

    async def expose(self, port: int, far_host: str, far_port: int) -> int:
        """Have the far end listen, and pass its callers to a loopback port here. Returns a ticket for `withdraw`."""
        ticket = next(self._numbers)
        self._exposed[ticket] = port
        if problem := await self._ask(_LISTEN, ticket, far_host, far_port, port):
            raise ConnectionError(problem)
        return ticket

    async def open_front(self, far_host: str, ports: Iterable[int]) -> None:
        """Have the far end answer every name with its own address, and pass on its callers by `routes`."""
        for port in (_NAME_PORT, *ports):
            if (far_host, port) not in self._fronts:
                asking = self._ask(_NAME if port == _NAME_PORT else _LISTEN, next(self._numbers), far_host, port)
                self._fronts[far_host, port] = asyncio.ensure_future(asking)
            if problem := await asyncio.shield(self._fronts[far_host, port]):
                raise ConnectionError(problem)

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

    @contextlib.asynccontextmanager
    async def reaching(self, far_host: str, far_port: int) -> AsyncIterator[int]:
        """A loopback port here that leads to one which the far end can connect to."""
        server = await self._listen(ticket := next(self._numbers), "127.0.0.1", 0, far_port, far_host)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            self._servers.pop(ticket).close()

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
            self._start(self._dial(stream, *json.loads(payload)))
        elif kind == _ANSWER:
            if not (answer := self._answers.pop(stream)).done():
                answer.set_result(payload)
        elif kind in (_LISTEN, _KNOCK, _NAME) and not self._near:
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
            elif kind == _NAME:
                await asyncio.get_running_loop().create_datagram_endpoint(_NameServer, (host, port))
            else:
                _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), 2)
                writer.close()
        except (OSError, asyncio.TimeoutError) as error:  # noqa: UP041 - two classes before Python 3.11
            self._send(_ANSWER, ticket, repr(error).encode())
        else:
            self._send(_ANSWER, ticket)

    async def _listen(self, ticket: int, host: str, port: int, target: int, at: str = "127.0.0.1") -> asyncio.Server:
        """With no target, it is a port of the front."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            stream = next(self._numbers)
            self._inboxes[stream] = asyncio.Queue()
            caller = (writer.get_extra_info("peername") or ("",))[0]
            self._send(_OPEN, stream, json.dumps([at, target] if target else [at, port, caller]).encode())
            self._start(self._carry(stream, reader, writer))

        # The near end may have been given a port again before its last use was withdrawn.
        for old in [it for it, server in self._servers.items() if server.sockets[0].getsockname() == (host, port)]:
            self._servers.pop(old).close()
        server = self._servers[ticket] = await asyncio.start_server(accept, host, port, backlog=1024)
        return server

    async def _dial(self, stream: int, host: str, port: int, caller: str | None = None) -> None:
        if caller is not None:
            if caller not in self.routes:
                await asyncio.sleep(_ROUTE_SECONDS)
            port = self.routes.get(caller, {}).get(port, 0)
        try:
            if self._near and (host != "127.0.0.1" or port not in self._exposed.values()):
                raise ConnectionRefusedError  # nothing else on this machine is a container's business
            reader, writer = await asyncio.open_connection(host, port)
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
