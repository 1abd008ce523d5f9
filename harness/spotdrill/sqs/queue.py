"""One queue on the harness's clock: its messages, leases and long polls.

Nothing here awaits, so a delivery and a jump of the clock can never interleave.
"""

import hashlib
import itertools
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from spotdrill.aws import Account, ApiError
from spotdrill.clock import Clock, Timer
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.spec.assumptions import Assumptions
from spotdrill.sqs import errors
from spotdrill.sqs.backlog import FifoBacklog, StandardBacklog
from spotdrill.sqs.client import Client
from spotdrill.sqs.message import Draft, Lease, Message, read_handle
from spotdrill.sqs.settings import MAX_VISIBILITY, Settings

DEDUPLICATION_SECONDS = 300
MAX_IN_FLIGHT = 120_000


@dataclass(frozen=True)
class Context:
    """What the queues of one scenario share."""

    account: Account
    clock: Clock
    record: Callable[[Event], None]
    assume: Assumptions
    queues: dict[str, "Queue"] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))


@dataclass(slots=True, eq=False)
class Poll:
    caller: Client
    limit: int
    visibility: int
    asked_at: float
    own_timeout: bool = False
    is_abandoned: Callable[[], bool] = lambda: False
    answer: Callable[[list[Lease]], None] = lambda leases: None
    timer: Timer | None = None


class Queue:
    def __init__(self, name: str, settings: Settings, context: Context) -> None:
        self.name = name
        self.settings = settings
        self.arn = context.account.arn("sqs", name)
        self.created_at = context.clock.timestamp()
        self.tags: dict[str, str] = {}
        self.messages: OrderedDict[str, Message] = OrderedDict()  # a dict slows as its front is emptied
        self.in_flight = 0
        self.delayed = 0
        self.sent = self.received = self.deleted = 0  # in all, for CloudWatch
        self.last_received: Message | None = None
        self._context = context
        self._clock = context.clock
        self._backlog = FifoBacklog() if settings.fifo else StandardBacklog()
        self._polls: list[Poll] = []
        self._lapsing: defaultdict[float, dict[str, Message]] = defaultdict(dict)  # by when, and then by id
        self._recently_sent: dict[tuple[str | None, str | None], Message] = {}

    @property
    def visible(self) -> int:
        return len(self.messages) - self.in_flight - self.delayed

    @property
    def oldest_age(self) -> float:
        oldest = next(iter(self.messages.values()), None)
        return self._clock.now() - oldest.sent_at if oldest else 0.0

    @property
    def has_deliverable(self) -> bool:
        return bool(self._backlog)

    def send(self, draft: Draft, jobs: tuple[str, ...], sender: str | None, message_id: str | None = None) -> Message:
        """Within the deduplication window this returns the earlier message. Call `dispatch` after the last send."""
        if self.settings.fifo and not draft.deduplication_id:
            draft = replace(draft, deduplication_id=hashlib.sha256(draft.body.encode()).hexdigest())
        message = Message(message_id or draft.message_id or str(uuid.uuid4()), draft, jobs, self._clock.now())
        if self.settings.fifo:
            by_group = self.settings.attributes.get("DeduplicationScope") == "messageGroup"
            key = (draft.group if by_group else None, draft.deduplication_id)
            if earlier := self._recently_sent.get(key):
                return earlier
            self._recently_sent[key] = message
            self._clock.call_later(DEDUPLICATION_SECONDS, partial(self._recently_sent.pop, key))
        self.sent += 1
        own_delay = None if self.settings.fifo else draft.delay
        self._context.record(events.Enqueued(message.sent_at, message.id, self.name, jobs, sender))
        self._admit(message, self.settings.number("DelaySeconds") if own_delay is None else own_delay)
        return message

    def redeliver(self, message: Message) -> None:
        """At-least-once delivery: a second copy of a message, under the same id."""
        if message.id in self.messages:
            self._end_lease(message, self._clock.now())
        else:
            self._context.record(events.Enqueued(self._clock.now(), message.id, self.name, message.jobs))
            self._admit(message, 0)
        self.dispatch()

    def take(self, poll: Poll) -> list[Lease]:
        leases: list[Lease] = []
        if self.in_flight >= MAX_IN_FLIGHT:
            return leases
        dead_letters, now = self._context.queues.get(self.settings.dead_letter_name or ""), self._clock.now()
        for message in self._backlog.offer():
            if dead_letters and message.receives >= self.settings.max_receive_count:
                self._move(message, dead_letters)
                continue
            leases.append(self._lease(message, poll, now))
            if len(leases) == poll.limit:
                break
        return leases

    def wait(self, poll: Poll, seconds: float) -> None:
        """The poll stays open until its wait ends, even if its client goes."""
        poll.timer = self._clock.call_later(seconds, partial(self._answer, poll, []))
        poll.timer.is_routine = True
        poll.caller.waiting_polls += 1
        poll.caller.poll_ends_at = poll.timer.at
        self._polls.append(poll)

    def dispatch(self) -> None:
        while self._polls and self._backlog:
            # SQS may pick any open poll, so the testbed picks the one most likely to do harm.
            poll = next((poll for poll in self._polls if poll.caller.has_notice), self._polls[0])
            if not (leases := self.take(poll)):
                return
            self._answer(poll, leases)

    def find(self, handle: str) -> Message | None:
        receipt = read_handle(handle)
        return self.messages.get(receipt.message_id) if receipt.is_from(self.name) else None

    def delete(self, handle: str, caller: Client) -> None:
        receipt, message = read_handle(handle), self.find(handle)
        outcome = partial(events.Deleted, self._clock.now(), caller.name, receipt.message_id, receipt.lease)
        is_newest = bool(message and message.lease and message.lease.number == receipt.lease)
        if not receipt.is_from(self.name):
            self._context.record(outcome("rejected"))
            raise errors.foreign_handle(handle)
        if message and self.settings.fifo and not (is_newest and message.in_flight):
            self._context.record(outcome("rejected"))
            raise errors.invalid_value("ReceiptHandle", handle, "The receipt handle has expired.")
        if message and (is_newest or self._context.assume.stale_delete_applies):
            self._context.record(outcome("applied"))
            self.deleted += 1
            self._remove(message)
        else:
            self._context.record(outcome("stale"))

    def change_visibility(self, handle: str, timeout: int, caller: Client, releasing: bool, now: float) -> None:
        """The entries of a batch share one `now`, so that they lapse together."""
        receipt = read_handle(handle)
        change = (receipt.message_id, receipt.lease, timeout, releasing)
        outcome = partial(events.VisibilityChanged, now, caller.name, *change)
        try:
            lease = self._lease_to_change(handle, timeout)
        except ApiError:
            self._context.record(outcome("rejected"))
            raise
        if not (lease.timer or (timeout and self._context.assume.lapsed_handle_hides)):
            self._context.record(outcome("stale"))
            return
        self._context.record(outcome("applied", hid_again=not lease.timer))
        self._hide(lease, now + timeout)
        if timeout == 0:
            self._end_lease(lease.message, now)

    def check_room(self) -> None:
        if self.in_flight >= MAX_IN_FLIGHT and not self.settings.fifo:
            raise ApiError("OverLimit", "The maximum number of in-flight messages is reached.", 403)

    def purge(self) -> None:
        for message in list(self.messages.values()):
            self._discard(message, "purge")

    def close(self) -> None:
        for poll in list(self._polls):
            self._answer(poll, [])

    def _admit(self, message: Message, delay: int) -> None:
        message.order, message.lease = next(self._context.numbers), None
        self.messages[message.id] = message
        ends = message.sent_at + self.settings.number("MessageRetentionPeriod")
        message.retention = self._clock.call_at(ends, partial(self._discard, message, "retention"))
        if delay:
            self.delayed += 1
            message.delay = self._clock.call_later(delay, partial(self._end_delay, message))
        self._backlog.changed(message)

    def _lease(self, message: Message, poll: Poll, now: float) -> Lease:
        caller = poll.caller
        if self._context.assume.abandoned_poll_counts or not poll.is_abandoned():
            message.receives += 1
        if message.first_received_at is None:
            message.first_received_at = now
        until = now + poll.visibility
        lease = message.lease = Lease(next(self._context.numbers), message, caller, self.name, now)
        self._hide(lease, until)
        self.last_received = message
        self.received += 1
        receipt = (message.id, lease.number, message.receives, until)
        self._context.record(events.Received(now, caller.name, *receipt, poll.asked_at, poll.own_timeout))
        return lease

    def _lease_to_change(self, handle: str, timeout: int) -> Lease:
        """The message's newest. On a standard queue the handle of any of its receives can change that."""
        receipt, message = read_handle(handle), self.find(handle)
        if not receipt.is_from(self.name):
            raise errors.foreign_handle(handle)
        # Leases and arrivals share one count, so a lower number is from before the message was deleted or moved.
        lease = message.lease if message and receipt.lease > message.order else None
        if not lease or (self.settings.fifo and not (lease.timer and lease.number == receipt.lease)):
            reason = "Message does not exist or is not available for visibility timeout change."
            raise errors.invalid_value("ReceiptHandle", handle, reason)
        if timeout and int(self._clock.now() - lease.began) + timeout > MAX_VISIBILITY:
            reason = f"Total VisibilityTimeout for the message is beyond the limit [{MAX_VISIBILITY} seconds]"
            raise errors.invalid_value("VisibilityTimeout", timeout, reason)
        return lease

    def _hide(self, lease: Lease, until: float) -> None:
        self._stop_lease_timer(lease.message)
        lease.timer = self._clock.call_at(until, partial(self._expire, until))
        self._lapsing[until][lease.message.id] = lease.message
        self.in_flight += 1
        self._backlog.changed(lease.message)

    def _answer(self, poll: Poll, leases: list[Lease]) -> None:
        self._polls.remove(poll)
        poll.caller.waiting_polls -= 1
        if poll.timer:
            poll.timer.cancel()
        poll.answer(leases)

    def _expire(self, at: float) -> None:
        """All that are due together come back before any is handed out, or a FIFO head would go without its batch."""
        for message in list(self._lapsing[at].values()):
            self._end_lease(message, self._clock.now())
        self.dispatch()

    def _end_lease(self, message: Message, now: float) -> None:
        if message.lease and message.lease.timer:
            self._stop_lease_timer(message)
            self._backlog.changed(message)
            self._context.record(events.Reappeared(now, message.id, message.lease.number))

    def _stop_lease_timer(self, message: Message) -> None:
        if message.lease and (timer := message.lease.timer):
            timer.cancel()
            del self._lapsing[timer.at][message.id]
            if not self._lapsing[timer.at]:
                del self._lapsing[timer.at]
            message.lease.timer = None
            self.in_flight -= 1

    def _end_delay(self, message: Message) -> None:
        message.delay = None
        self.delayed -= 1
        self._backlog.changed(message)
        self.dispatch()

    def _move(self, message: Message, dead_letters: "Queue") -> None:
        self._remove(message)
        self._context.record(events.DeadLettered(self._clock.now(), message.id, dead_letters.name, message.receives))
        message.source_arn = self.arn
        if self.settings.fifo:
            message.sent_at = self._clock.now()
        dead_letters._admit(message, 0)
        dead_letters.dispatch()

    def _discard(self, message: Message, reason: Literal["retention", "purge"]) -> None:
        self._remove(message)
        self._context.record(events.Discarded(self._clock.now(), message.id, reason))
        if reason == "retention":
            self.dispatch()

    def _remove(self, message: Message) -> None:
        del self.messages[message.id]
        self._stop_lease_timer(message)
        if message.retention:
            message.retention.cancel()
        if message.delay:
            message.delay.cancel()
            self.delayed -= 1
        self._backlog.remove(message)
        message.lease = message.retention = message.delay = None
