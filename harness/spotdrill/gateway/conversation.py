"""One connection from a caller to a dependency. An exchange on it that holds a job's id is a call like any other."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field

from spotdrill.aws import ApiError
from spotdrill.clock import Clock
from spotdrill.gateway.caller import Call, Caller, Hooks
from spotdrill.gateway.dialects import Dialect, Request, dialect_of
from spotdrill.gateway.intent import Intent, call_name, shape_of
from spotdrill.gateway.traffic import Line, Traffic
from spotdrill.gateway.writes import Write, WriteWatch


@dataclass(frozen=True)
class Passage:
    """The way from one caller to one port of a dependency."""

    name: str
    port: int  # on this machine's loopback
    caller: Caller
    is_task: bool
    is_traced: bool
    clock: Clock
    hooks: Hooks
    writes: WriteWatch
    traffic: Traffic
    fail: Callable[[Exception], None]
    conversations: set["Conversation"] = field(default_factory=set)


class _ToServer(asyncio.Protocol):
    def __init__(self, on_data: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
        self._on_data, self._on_end = on_data, on_end

    def data_received(self, data: bytes) -> None:
        self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()


class Conversation(asyncio.Protocol):
    _client: asyncio.Transport

    def __init__(self, passage: Passage) -> None:
        self._passage, self._clock, self._hooks = passage, passage.clock, passage.hooks
        self._near, self._far = Line(passage.port), Line(passage.port)
        self._server: asyncio.Transport | None = None
        self._dialect: Dialect | None = None
        self._waiting: deque[Request] = deque()
        self._work: asyncio.Task[None] | None = None  # the connecting, or a call
        self._held: bytearray | None = None  # the reply to a call, until its hooks have had their turn
        self._answered: asyncio.Event | None = None  # while a call waits for the server
        self._transaction: tuple[str, ...] | None = None  # the ids named since it began
        self._opened_at = self._clock.now()
        self._has_server_gone = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._client = transport  # type: ignore[assignment]
        self._passage.conversations.add(self)
        self._passage.traffic.lines.add(self._near)
        self._begin(self._connect)

    def data_received(self, data: bytes) -> None:
        self._near.received += len(data)
        self._dialect = self._dialect or dialect_of(data)
        self._waiting += self._dialect.requests(data) if self._passage.is_task else [Request(data)]
        self._clock.when_caught_up(self._advance) if self._passage.is_task else self._advance()

    def connection_lost(self, exc: Exception | None) -> None:
        self._passage.traffic.lines.discard(self._near)
        if self._answered:
            self._answered.set()
        self._clock.when_caught_up(self._advance)

    def end(self) -> None:
        if self._work:
            self._work.cancel()
        self._drop()

    def _advance(self) -> None:
        """Pass on each request whose turn has come, and pass on a hang-up once there is none left."""
        while self._waiting and self._dialect and self._server:
            is_continuation = self._answered and not (self._dialect.is_serial and self._waiting[0].action)
            if self._work and not is_continuation:
                break
            request = self._waiting.popleft()
            intent = self._intent_of(request)
            if self._meets_outage(intent):
                self._drop()
            elif intent and not self._work:
                self._begin(lambda call: self._exchange(call, request, intent))  # noqa: B023 (it is called at once)
            else:
                self._send(request)
        if not self._work and (self._has_server_gone or self._client.is_closing()):
            self._client.close()
            self._drop_server()
        self._clock.nudge()

    def _begin(self, work: Callable[[Call], Coroutine[None, None, None]]) -> None:
        """Time does not jump until it is over, but for as long as its call is parked."""
        passage = self._passage
        call = Call(passage.caller, lambda: not self._client.is_closing(), on_parked=self._clock.nudge)

        def finish(done: asyncio.Task[None]) -> None:
            passage.traffic.calls.discard(call)
            self._work, self._near.has_call = None, False
            if not done.cancelled() and isinstance(error := done.exception(), Exception):
                passage.fail(error)
            self._advance()

        passage.traffic.calls.add(call)
        self._work, self._near.has_call = asyncio.ensure_future(work(call)), passage.is_task
        self._work.add_done_callback(finish)

    async def _connect(self, call: Call) -> None:
        passage, far_end = self._passage, _ToServer(self._take_reply, self._note_server_gone)
        if passage.is_task:
            await self._clock.caught_up()
            self._opened_at = self._clock.now()
        if not self._meets_outage(None):
            with suppress(OSError):
                loop = asyncio.get_running_loop()
                self._server, _ = await loop.create_connection(lambda: far_end, "127.0.0.1", passage.port)
        if not self._server:
            self._drop()
        elif passage.is_task and passage.is_traced and not self._has_server_gone:
            passage.traffic.onward.add(self._far)

    def _intent_of(self, request: Request) -> Intent | None:
        """A commit names no job itself, and stands for all that its transaction named."""
        ids = self._hooks.ids_in(request.text) if request.action else ()
        earlier = () if request.opens else self._transaction
        named = tuple(dict.fromkeys((*(earlier or ()), *ids)))
        self._transaction = None if request.closes or earlier is None else named
        if not (ids := named if request.closes else ids):
            return None
        name = call_name(self._passage.name.lower(), request.action, request.target)
        return Intent(name, ids, shape_of(request.shape, ids), is_batch=False)

    def _meets_outage(self, intent: Intent | None) -> bool:
        passage = self._passage
        return passage.is_task and self._hooks.meets_outage(passage.caller, passage.name, self._opened_at, intent)

    async def _exchange(self, call: Call, request: Request, intent: Intent) -> None:
        """A refusal is a dropped connection, the one error that every protocol has."""
        passage, hooks = self._passage, self._hooks
        await hooks.called(call)
        is_watched = hooks.watches_calls(call.caller)
        if is_watched and not await hooks.calling(call, intent):
            return self._drop()
        fault = hooks.call_error(call.caller, intent) if is_watched else None
        if fault and fault.kind == "refused":
            return self._drop()
        writes = [Write(passage.name, request.target, " ".join(intent.ids))] if request.is_write else []
        try:
            await passage.writes.watched(call, writes, lambda: self._apply(call, request), lambda worked, _: worked)
        except ApiError:
            return self._drop()
        if is_watched:
            await hooks.answering(call, intent)
        if fault and fault.kind == "late":
            await call.park(self._clock.sleep(fault.delay))
        if fault and fault.kind == "reply-lost":
            return self._drop()
        reply, self._held = bytes(self._held or b""), None
        passage.caller.busy_at = self._clock.now()
        return self._reply(reply)

    async def _apply(self, call: Call, request: Request) -> bool:
        """The server may wait, as for a lock, and time must be free to pass meanwhile."""
        assert self._dialect
        self._held, self._answered = bytearray(), asyncio.Event()
        self._send(request)
        if not (self._has_server_gone or self._client.is_closing()):
            self._advance()
            await (call.park_until(self._answered) if self._passage.is_traced else self._answered.wait())
        self._answered = None
        await self._clock.caught_up()
        return bool(self._held) and not self._dialect.has_failed

    def _send(self, request: Request) -> None:
        if self._dialect and self._server and not self._server.is_closing():
            self._dialect.note_sent(request)
            self._far.sent += len(request.data)
            self._server.write(request.data)

    def _take_reply(self, data: bytes) -> None:
        self._far.received += len(data)
        is_whole = not (self._dialect and self._passage.is_task) or self._dialect.note_reply(data)
        if self._held is None:
            self._reply(data)
        else:
            self._held += data
            if is_whole and self._answered:
                self._answered.set()
        self._clock.nudge()

    def _reply(self, data: bytes) -> None:
        if not self._client.is_closing():
            self._near.sent += len(data)
            self._client.write(data)

    def _note_server_gone(self) -> None:
        self._has_server_gone = True
        self._passage.traffic.onward.discard(self._far)
        if self._answered:
            self._answered.set()
        self._advance()

    def _drop(self) -> None:
        self._waiting.clear()
        self._client.abort()
        self._drop_server()

    def _drop_server(self) -> None:
        self._passage.conversations.discard(self)
        if self._server and not self._server.is_closing():
            self._passage.traffic.hang_up(self._far)
            self._server.close()
