"""One caller's port: reads each request, and writes the reply or withholds it."""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from spotdrill.gateway.caller import Call, Caller

_KEEP_ALIVE_SECONDS = 3600  # closing an idle connection would race with the client's next call

# A worker's malformed HTTP is answered with a 400. It is no reason for a traceback on the user's terminal.
_QUIET = logging.Logger("spotdrill.gateway", logging.CRITICAL)

Answer = Callable[[Call, web.BaseRequest, bytes], Awaitable[web.Response]]


class _Server(web.Server):
    """A socket that is closed with bytes unread sends a reset, which shows that the last reply went unheard."""

    def __init__(self, handle: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]) -> None:
        super().__init__(
            handle, access_log=None, logger=_QUIET, auto_decompress=False, keepalive_timeout=_KEEP_ALIVE_SECONDS
        )
        self.last_calls: dict[web.RequestHandler, Call] = {}

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        call = self.last_calls.pop(handler, None)
        if call and call.on_unread and isinstance(exc, ConnectionResetError):
            call.on_unread()
        super().connection_lost(handler, exc)


class Endpoint:
    def __init__(self, caller: Caller, answer: Answer, on_change: Callable[[], None]) -> None:
        self.caller = caller
        self._answer = answer
        self._on_change = on_change
        self._http = _Server(self._handle)
        self._listener: asyncio.Server | None = None

    async def open(self, host: str, port: int) -> None:
        sock = socket.create_server((host, port))
        self.caller.port = sock.getsockname()[1]
        self.caller.url = f"http://127.0.0.1:{self.caller.port}"
        self._listener = await asyncio.get_running_loop().create_server(self._http, sock=sock, backlog=512)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        for connection in self._http.connections:
            connection.force_close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        self._http.last_calls.pop(request.protocol, None)
        if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
            return web.Response(status=403, text="spotdrill does not answer web pages.\n")
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        has_body = request.body_exists and request.method != "CONNECT"
        body = await request.content.read() if has_body else b""
        call = Call(self.caller, lambda: request.transport is not None and not request.transport.is_closing())
        self.caller.open_calls += 1
        written = False
        try:
            response = await self._answer(call, request, body)
            if call.loses_reply and request.transport:
                request.transport.abort()
            elif not call.is_abandoned:
                await response.prepare(request)
                await response.write_eof()
                written = True
                self._http.last_calls[request.protocol] = call
            return response
        finally:
            self.caller.open_calls -= 1
            self.caller.replied_at = time.monotonic() if call.expects_another else 0.0
            if call.on_replied:
                call.on_replied(written)
            self._on_change()
