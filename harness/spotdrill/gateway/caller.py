"""Who is calling, and how the driver steps in."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from spotdrill.aws import Api
from spotdrill.gateway.intent import Intent
from spotdrill.history.events import Wrote
from spotdrill.spec.faults import CallError, SqsError
from spotdrill.spec.scenario import Point
from spotdrill.sqs.client import Client
from spotdrill.sqs.message import Draft

T = TypeVar("T")
CallKind = Literal["receive", "delete", "visibility", "send", "other"]


@dataclass(eq=False)
class Caller(Client):
    """The owner of one endpoint: a task, or an outsider such as a producer."""

    port: int = 0  # on the engine's loopback
    serve: Callable[[], asyncio.BaseProtocol] = asyncio.Protocol  # takes one connection to its endpoint
    has_ended: bool = False
    empty_polls: int = 0  # in a row
    busy_at: float = 0.0  # on the clock, of its last call that was not idle
    refusals: Counter[tuple[str, str]] = field(default_factory=Counter)  # by action and error code
    polled: set[str] = field(default_factory=set)
    apis: dict[str, Api] = field(default_factory=dict)  # served to it alone, ahead of all else
    barred: tuple[str, ...] = ()  # services that the backend would only seem to serve
    recording: list[tuple[str, Draft]] | None = None  # if set, its sends are kept here and go no further


@dataclass(slots=True, eq=False)
class Call:
    caller: Caller
    is_connected: Callable[[], bool]
    arrived_at: float = 0.0  # on the clock, before any hold or delay
    loses_reply: bool = False
    fails_an_entry: bool = False
    is_idle: bool = False  # an empty poll, or a look at the metadata
    on_replied: Callable[[bool], None] | None = None  # told whether the reply was written
    on_unread: Callable[[], None] | None = None  # the client closed its socket with the reply still in it
    on_parked: Callable[[], None] = lambda: None
    _is_over: Callable[[], bool] | None = None

    @property
    def is_parked(self) -> bool:
        return self._is_over is not None and not self._is_over()

    async def park(self, wait: Awaitable[T], is_over: Callable[[], bool] = lambda: False) -> T:
        """Wait for something that may need time to pass, which it cannot while a call is merely unanswered.

        `is_over` must turn true in the very step that ends the wait, unless the wait holds the clock from there on.
        """
        self._is_over = is_over
        self.on_parked()
        try:
            return await wait
        finally:
            self._is_over = None

    async def park_until(self, event: asyncio.Event) -> None:
        await self.park(event.wait(), event.is_set)

    @property
    def is_abandoned(self) -> bool:
        return self.caller.has_ended or not self.is_connected()


class Hooks(Protocol):
    async def called(self, call: Call) -> None:
        """Before each call to an AWS service."""

    def watches_calls(self, caller: Caller) -> bool:
        """Whether to read this caller's calls for the next three hooks, which costs time."""

    async def calling(self, call: Call, intent: Intent) -> bool:
        """As `reach`, before the call applies."""

    def call_error(self, caller: Caller, intent: Intent) -> CallError | None:
        """The fault that this call suffers, if any."""

    async def answering(self, call: Call, intent: Intent) -> None:
        """The call has applied, and its reply waits for this to return."""

    async def reach(self, call: Call, point: Point, ids: tuple[str, ...], queue: str | None = None) -> bool:
        """Returns when any hold is over. False means that the call must not take effect."""

    def waited_in_vain(self, caller: Caller) -> None:
        """A long poll ran its full length."""

    def meets_outage(self, caller: Caller, dependency: str, opened_at: float, intent: Intent | None) -> bool:
        """Whether a connection that was opened then must now be dropped."""

    def sqs_error(self, caller: Caller, kind: CallKind, is_batch: bool) -> SqsError | None:
        """The fault that this call suffers, if any."""

    def write_error(self, caller: Caller) -> int | None:
        """The status with which this result write fails, if it does."""

    def is_result(self, service: str, target: str, text: str) -> bool:
        """Whether this write has the points `writing` and `written`."""

    def saw_write(self, write: Wrote, text: str) -> None:
        """A write that holds ids has applied."""

    def ids_in(self, text: str) -> tuple[str, ...]:
        """The ids of jobs and items that a payload names, in any spelling."""

    def jobs_in(self, ids: tuple[str, ...], queue: str, group: str | None) -> tuple[str, ...]:
        """The jobs that a message with these ids stands for."""
