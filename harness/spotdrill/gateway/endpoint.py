"""One caller's port: reads each request, and writes the reply or withholds it."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from email.utils import formatdate

from aiohttp import web

from spotdrill.clock import Clock
from spotdrill.gateway.caller import Call, Caller

_KEEP_ALIVE_SECONDS = 3600  # closing an idle connection would race with the client's next call
_GO_ON = b"HTTP/1.1 100 Continue\r\n\r\n"

# A worker's malformed HTTP is answered with a 400. It is no reason for a traceback on the user's terminal.
_QUIET = logging.Logger("spotdrill.gateway", logging.CRITICAL)

Answer = Callable[[Call, web.BaseRequest, bytes], Awaitable[web.Response]]


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server, on_change: Callable[[], None]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            logger=_QUIET,
            auto_decompress=False,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
        )
        self.received = self.sent = 0  # bytes
        self.is_mid_request = False
        self.has_call = False
        self.last_call: Call | None = None
        self._on_change = on_change

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._on_change()

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        self.is_mid_request |= bool(data)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        """A socket that is closed with bytes unread sends a reset, which shows that the last reply went unheard."""
        if self.last_call and self.last_call.on_unread and isinstance(exc, ConnectionResetError):
            self.last_call.on_unread()
        super().connection_lost(exc)
        self._on_change()


class Endpoint:
    def __init__(self, caller: Caller, answer: Answer, clock: Clock) -> None:
        self.caller = caller
        self.calls: set[Call] = set()
        self._answer = answer
        self._clock = clock
        self._http = web.Server(self._handle)
        self._listener: asyncio.Server | None = None

    @property
    def connections(self) -> list[Connection]:
        return [line for line in self._http.connections if isinstance(line, Connection) and line.transport]

    async def open(self, host: str, port: int) -> None:
        sock = socket.create_server((host, port))
        self.caller.port = sock.getsockname()[1]
        self.caller.url = f"http://127.0.0.1:{self.caller.port}"
        self.caller.serve = lambda: Connection(self._http, self._clock.nudge)
        self._listener = await asyncio.get_running_loop().create_server(self.caller.serve, sock=sock, backlog=512)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        for connection in self.connections:
            connection.force_close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        line = request.protocol
        assert isinstance(line, Connection)
        line.last_call = None
        if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
            refusal = web.Response(status=403, text="spotdrill does not answer web pages.\n")
            refusal.force_close()
            return refusal
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(_GO_ON)
            request.writer.output_size = 0
            line.sent += len(_GO_ON)
        body = await request.content.read() if request.body_exists and request.method != "CONNECT" else b""
        call = Call(self.caller, lambda: request.transport is not None and not request.transport.is_closing())
        call.on_parked = self._clock.nudge
        self.calls.add(call)
        line.is_mid_request, line.has_call, written = False, True, False
        try:
            await self._clock.caught_up()
            response = await self._answer(call, request, body)
            if call.loses_reply and request.transport:
                request.transport.abort()
            elif not call.is_abandoned:
                response.headers["Date"] = formatdate(
                    self._clock.timestamp(), usegmt=True
                )  # SDKs set their clock by it
                await response.prepare(request)
                await response.write_eof()
                line.sent += response.body_length
                line.last_call, written = call, True
            return response
        finally:
            self.calls.discard(call)
            line.has_call = False
            if not call.is_idle:
                self.caller.busy_at = self._clock.now()
            if call.on_replied:
                call.on_replied(written)
            self._clock.nudge()
