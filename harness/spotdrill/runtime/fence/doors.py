"""The ways out of a task's network: to the harness's own servers, and to the user's on this machine's loopback."""

import asyncio
import socket
from asyncio import StreamReader as Reader
from asyncio import StreamWriter as Writer
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from spotdrill.runtime.contract import Serve
from spotdrill.tracer.messages import FRONT, FRONT_PORTS

_LONGEST_KNOCK = 10  # in real seconds, for a connection that a task had already begun to make


class Doors:
    """Only the gateway's stays open. Any other opens for one connection, so that the port is the task's own to bind."""

    def __init__(
        self, servers: Mapping[int, Serve], gateway_port: int, aliases: Mapping[int, int] | None = None
    ) -> None:
        self.supply, self.far_supply = socket.socketpair()
        self.supply.setblocking(False)
        self._servers = servers
        self._aliases = aliases or {}
        self._gateway_port = gateway_port
        self._turn = asyncio.Lock()
        self._listeners: list[asyncio.Server] = []
        self._work: set[asyncio.Task[None]] = set()

    async def open_gateway(self, with_front: bool = False) -> None:
        """`with_front` is for a process with no tracer, whose connections are not announced."""
        self.far_supply.close()
        fronts = [(FRONT, port) for port in FRONT_PORTS if with_front]
        for address in (("127.0.0.1", self._gateway_port), *fronts):
            serve, listener = self._servers[self._gateway_port], await self._listen(address)
            self._listeners.append(await asyncio.get_running_loop().create_server(serve, sock=listener, backlog=512))

    def expect(self, address: tuple[str, int], go_on: Callable[[], None]) -> None:
        """A thread is about to connect, and waits for `go_on`. Where nobody serves that address, it is refused."""
        self._work.add(work := asyncio.ensure_future(self._admit(address, go_on)))
        work.add_done_callback(self._work.discard)

    def close(self) -> None:
        for work in self._work:
            work.cancel()
        for listener in self._listeners:
            listener.close()
        self.supply.close()
        self.far_supply.close()

    async def _admit(self, address: tuple[str, int], go_on: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        async with self._turn:
            try:
                listener = await self._listen(address)
                try:
                    serve = await self._server_at(address)
                except BaseException:
                    listener.close()
                    raise
            except OSError:  # the task itself listens there, or nobody does
                return
            finally:
                go_on()
            with listener, suppress(OSError):
                connection, _ = await asyncio.wait_for(loop.sock_accept(listener), _LONGEST_KNOCK)
                await loop.connect_accepted_socket(serve, connection)

    async def _server_at(self, address: tuple[str, int]) -> Serve:
        host, port = address
        if port in self._aliases and not (host == FRONT and port in FRONT_PORTS):
            return self._servers[self._aliases[port]]
        if host == FRONT:
            if port not in FRONT_PORTS:
                raise ConnectionRefusedError
            return self._servers[self._gateway_port]
        if port in self._servers:
            return self._servers[port]
        relay = partial(_relay, *await asyncio.open_connection(host, port))
        return lambda: asyncio.StreamReaderProtocol(Reader(), relay)

    async def _listen(self, address: tuple[str, int]) -> socket.socket:
        loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
        self.supply.send(bytes([socket.AF_INET6 if ":" in address[0] else socket.AF_INET]))
        loop.add_reader(descriptor := self.supply.fileno(), is_ready.set)
        try:
            await is_ready.wait()
        finally:
            loop.remove_reader(descriptor)
        if not (made := socket.recv_fds(self.supply, 1, 1)[1]):
            raise ConnectionAbortedError("the task has ended, or has no such sockets")
        listener = socket.socket(fileno=made[0])
        try:
            listener.setblocking(False)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            listener.listen()
        except OSError:
            listener.close()
            raise
        return listener


async def _relay(from_server: Reader, to_server: Writer, from_task: Reader, to_task: Writer) -> None:
    try:
        with suppress(OSError):
            await asyncio.gather(_copy(from_task, to_server), _copy(from_server, to_task))
    finally:
        to_server.close()
        to_task.close()


async def _copy(source: Reader, target: Writer) -> None:
    while data := await source.read(65536):
        target.write(data)
        await target.drain()
    if not target.is_closing():
        target.write_eof()
