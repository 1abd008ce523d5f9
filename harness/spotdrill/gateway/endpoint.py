"""One caller's port: reads each request, plain or in TLS, and writes the reply or withholds it."""

import asyncio
import logging
import re
import socket
from collections.abc import Awaitable, Callable
from email.utils import formatdate
from functools import partial

from aiohttp import web

from spotdrill.clock import Clock
from spotdrill.gateway.caller import Call, Caller
from spotdrill.gateway.hosts import Hosts
from spotdrill.gateway.tls import HANDSHAKE, TlsTransport
from spotdrill.gateway.traffic import Line, Traffic

_KEEP_ALIVE_SECONDS = 3600  # closing an idle connection would race with the client's next call
_GO_ON = b"HTTP/1.1 100 Continue\r\n\r\n"
_TUNNEL_OPEN = b"HTTP/1.1 200 OK\r\n\r\n"
_TUNNEL = re.compile(rb"CONNECT ([\w.-]+):443 ")

# A worker's malformed HTTP is answered with a 400. It is no reason for a traceback on the user's terminal.
_QUIET = logging.Logger("spotdrill.gateway", logging.CRITICAL)

Answer = Callable[[Call, web.BaseRequest, bytes], Awaitable[web.Response]]


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server, caller: Caller, hosts: Hosts, traffic: Traffic, clock: Clock) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            logger=_QUIET,
            auto_decompress=False,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
        )
        self.line = Line(caller.port)
        self.last_call: Call | None = None
        self._caller, self._hosts, self._traffic, self._clock = caller, hosts, traffic, clock
        self._tls: TlsTransport | None = None
        self._is_new = True  # it may yet turn to TLS, or ask for a tunnel
        self._tunnel_request = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._traffic.lines.add(self.line)
        self._clock.nudge()

    def data_received(self, data: bytes) -> None:
        if data:  # aiohttp also calls this with nothing, to go on with what it holds
            self.line.received += len(data)
            data = self._open(data) if self._is_new else data
            if not (data := self._tls.decrypt(data) if self._tls else data):
                self._clock.nudge()
                return
            self.line.is_mid_request = True
        super().data_received(data)

    def note_sent(self, size: int) -> None:
        self.line.sent += 0 if self._tls else size  # TLS counts its own

    def connection_lost(self, exc: BaseException | None) -> None:
        """A socket that is closed with bytes unread sends a reset, which shows that the last reply went unheard."""
        if self.last_call and self.last_call.on_unread and isinstance(exc, ConnectionResetError):
            self.last_call.on_unread()
        if self._tls and self._tls.host and not (self._tls.is_established or self._caller.has_ended):
            self._hosts.note_distrust(self._caller, self._tls.host)
        super().connection_lost(exc)
        self._traffic.lines.discard(self.line)
        self._clock.nudge()

    def _open(self, data: bytes) -> bytes:
        """Takes a connection's first bytes. Outside a fence, a client asks its HTTPS_PROXY for a tunnel."""
        assert self.transport
        data, self._tunnel_request = self._tunnel_request + data, b""
        if (tunnel := _TUNNEL.match(data)) and self._hosts.serves(tunnel[1].decode().lower()):
            if data.endswith(b"\r\n\r\n"):
                self.transport.write(_TUNNEL_OPEN)
                self.note_sent(len(_TUNNEL_OPEN))
            else:
                self._tunnel_request = data
            return b""
        self._is_new = False
        if data[0] == HANDSHAKE:
            certify = partial(self._hosts.certify, self._caller)
            self.transport = self._tls = TlsTransport(self.transport, self.line, certify)
        return data


class Endpoint:
    def __init__(self, caller: Caller, answer: Answer, hosts: Hosts, traffic: Traffic, clock: Clock) -> None:
        self._caller, self._answer, self._traffic, self._clock = caller, answer, traffic, clock
        self._http = web.Server(self._handle)
        self._listener: asyncio.Server | None = None
        caller.serve = partial(Connection, self._http, caller, hosts, traffic, clock)

    async def open(self, host: str, port: int) -> None:
        caller, sock = self._caller, socket.create_server((host, port))
        caller.port = sock.getsockname()[1]
        caller.url = f"http://127.0.0.1:{caller.port}"
        self._traffic.places[caller.port] = caller.port
        self._listener = await asyncio.get_running_loop().create_server(caller.serve, sock=sock, backlog=512)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        for connection in self._http.connections:
            connection.force_close()
        self._traffic.calls -= {call for call in self._traffic.calls if call.caller is self._caller}

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = request.protocol
        assert isinstance(connection, Connection)
        connection.last_call, line = None, connection.line
        if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
            refusal = web.Response(status=403, text="spotdrill does not answer web pages.\n")
            refusal.force_close()
            return refusal
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(_GO_ON)
            request.writer.output_size = 0
            connection.note_sent(len(_GO_ON))
        body = await request.content.read() if request.body_exists and request.method != "CONNECT" else b""
        call = Call(self._caller, lambda: request.transport is not None and not request.transport.is_closing())
        call.on_parked = self._clock.nudge
        self._traffic.calls.add(call)
        line.is_mid_request, line.has_call, written = False, True, False
        try:
            await self._clock.caught_up()
            response = await self._answer(call, request, body)
            if call.loses_reply and request.transport:
                request.transport.abort()
            elif not call.is_abandoned:
                # SDKs set their clock by it.
                response.headers["Date"] = formatdate(self._clock.timestamp(), usegmt=True)
                await response.prepare(request)
                await response.write_eof()
                connection.note_sent(response.body_length)
                connection.last_call, written = call, True
            return response
        finally:
            self._traffic.calls.discard(call)
            line.has_call = False
            if not call.is_idle:
                self._caller.busy_at = self._clock.now()
            if call.on_replied:
                call.on_replied(written)
            self._clock.nudge()
