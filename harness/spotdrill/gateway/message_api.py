"""The SQS actions on messages, with the points at which a task can be held."""

import asyncio
import re
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from spotdrill.aws import ApiError, Json
from spotdrill.gateway.caller import Call, CallKind, Hooks
from spotdrill.gateway.writes import Write, WriteWatch
from spotdrill.history import events
from spotdrill.sqs import errors as sqs_errors
from spotdrill.sqs.message import Draft, Lease, Message, as_received, missing_fifo_id, parse_draft, read_handle
from spotdrill.sqs.queue import Context, Poll, Queue
from spotdrill.sqs.settings import MAX_MESSAGE_BYTES, MAX_VISIBILITY

_BATCH_ID = re.compile(r"[A-Za-z0-9_-]{1,80}")
_KEPT_EMPTY_POLLS = 3  # of a streak; a tight loop would flood the history
# A loop of short polls that were answered at once would never sleep, and so never let the clock jump.
_FREE_POLLS, _ROUND_TRIP_SECONDS = 20, 0.02
# One that goes on and on would still cost fifty calls for each second that is skipped.
_QUICK_POLLS, _NO_PAUSE_SECONDS, _SLOW_REPLY_SECONDS = 30, 0.1, 1
_LONGEST_RELEASE = 20  # kombu hands a message back with its poll wait, not with 0

E = TypeVar("E")
R = TypeVar("R")
Outcome = Json | ApiError
Handler = Callable[[Call, Queue, list[Json]], Awaitable[list[Outcome]]]

KINDS: dict[str, CallKind] = {
    "ReceiveMessage": "receive",
    "SendMessage": "send",
    "DeleteMessage": "delete",
    "ChangeMessageVisibility": "visibility",
}


class MessageApi:
    def __init__(self, context: Context, hooks: Hooks, writes: WriteWatch) -> None:
        self._context = context
        self._hooks = hooks
        self._writes = writes
        self._handlers: dict[CallKind, Handler] = {
            "send": self._send,
            "delete": self._delete,
            "visibility": self._change_visibility,
        }

    async def handle(self, call: Call, action: str, queue: Queue, params: Json) -> Json:
        """A single call is a batch of one, whose failure is raised."""
        kind = KINDS[action.removesuffix("Batch")]
        if kind == "receive":
            return await self._receive(call, queue, params)
        if not action.endswith("Batch"):
            [outcome] = await self._handlers[kind](call, queue, [params])
            if isinstance(outcome, ApiError):
                raise outcome
            return outcome
        entries = _checked_batch(action, params.get("Entries"))
        for entry in entries if kind == "send" else ():
            if lack := missing_fifo_id(entry, queue.settings):
                raise sqs_errors.invalid(lack.message)  # any other mistake fails its entry alone
        outcomes: list[Outcome] = [sqs_errors.internal()] if call.fails_an_entry else []
        outcomes += await self._handlers[kind](call, queue, entries[len(outcomes) :])
        pairs = list(zip((entry["Id"] for entry in entries), outcomes, strict=True))
        return {
            "Successful": [{"Id": id} | result for id, result in pairs if not isinstance(result, ApiError)],
            "Failed": [
                {"Id": id, "SenderFault": error.status < 500, "Code": error.query_code, "Message": error.message}
                for id, error in pairs
                if isinstance(error, ApiError)
            ],
        }

    async def _receive(self, call: Call, queue: Queue, params: Json) -> Json:
        caller, clock = call.caller, self._context.clock
        limit = sqs_errors.in_range(params, "MaxNumberOfMessages", 1, 10, "Must be between 1 and 10, if provided.")
        wait = sqs_errors.in_range(params, "WaitTimeSeconds", 0, 20, "Must be >= 0 and <= 20, if provided.")
        visibility = _visibility(params)
        wait = queue.settings.number("ReceiveMessageWaitTimeSeconds") if wait is None else wait
        visibility = queue.settings.number("VisibilityTimeout") if visibility is None else visibility
        queue.check_room()
        own_timeout = params.get("VisibilityTimeout") is not None
        poll = Poll(caller, limit or 1, visibility, call.arrived_at, own_timeout, lambda: call.is_abandoned)
        is_tight_loop = caller.empty_polls > _QUICK_POLLS and call.arrived_at < caller.poll_ends_at + _NO_PAUSE_SECONDS
        leases = queue.take(poll) or await self._wait(call, queue, poll, wait)
        if not leases:
            call.is_idle = True
            if wait:
                self._hooks.waited_in_vain(caller)
            elif is_tight_loop and clock.mode == "skipping" and not caller.has_notice:
                await self._reply_slowly(call)
            return {}
        caller.empty_polls = 0
        call.on_replied = partial(self._record_reply, call, leases)
        messages = [as_received(lease, params, clock.epoch, self._context.account.id) for lease in leases]
        jobs = tuple(job for lease in leases for job in lease.message.jobs)
        await self._hooks.reach(call, "received", jobs, queue.name)
        return {"Messages": messages}

    async def _wait(self, call: Call, queue: Queue, poll: Poll, wait: int) -> list[Lease]:
        caller = call.caller
        caller.empty_polls += 1
        if caller.empty_polls <= _KEPT_EMPTY_POLLS:
            self._context.record(events.Polled(self._context.clock.now(), caller.name, queue.name, wait))
        is_spinning = caller.empty_polls > _FREE_POLLS and self._context.clock.mode != "virtual"
        seconds = wait or (_ROUND_TRIP_SECONDS if is_spinning else 0)
        answered: asyncio.Future[list[Lease]] = asyncio.get_running_loop().create_future()
        if seconds:
            poll.answer = lambda leases: None if answered.done() else answered.set_result(leases)
            queue.wait(poll, seconds)
        await self._hooks.reach(call, "polling", (), queue.name)
        return await call.park(answered, answered.done) if seconds else []

    async def _reply_slowly(self, call: Call) -> None:
        """The poll is over by now, so no message can be hidden for a task that goes meanwhile."""
        is_due = asyncio.Event()
        timer = self._context.clock.call_later(_SLOW_REPLY_SECONDS, is_due.set)
        timer.is_routine, call.caller.poll_ends_at = True, timer.at
        await call.park_until(is_due)

    def _record_reply(self, call: Call, leases: list[Lease], written: bool) -> None:
        record, now = self._context.record, self._context.clock.now
        name, numbers = call.caller.name, tuple(lease.number for lease in leases)
        outcome = partial(events.Replied, now(), name, numbers)
        record(outcome("delivered" if written else "lost" if call.loses_reply else "abandoned"))
        if written:
            call.on_unread = lambda: record(events.Unread(now(), name, numbers))

    async def _send(self, call: Call, queue: Queue, entries: list[Json]) -> list[Outcome]:
        drafts = _each(entries, lambda entry: parse_draft(entry, queue.settings))
        total = sum(draft.size for draft in drafts if isinstance(draft, Draft))
        is_batch = any("Id" in entry for entry in entries)
        if is_batch and total > MAX_MESSAGE_BYTES:
            message = f"Batch requests cannot be longer than {MAX_MESSAGE_BYTES} bytes. You have sent {total} bytes."
            raise sqs_errors.bad_batch("BatchRequestTooLong", message)

        async def apply() -> list[Outcome]:
            outcomes: list[Outcome] = _each(drafts, partial(self._enqueue, call, queue, is_batch))
            queue.dispatch()
            return outcomes

        limit = queue.settings.number("MaximumMessageSize")
        fitting = [draft.body for draft in drafts if isinstance(draft, Draft) and draft.size <= limit]
        writes = [Write("sqs", queue.name, body) for body in fitting if self._writes.watches_queue(call, queue.name)]
        return await self._writes.watched(call, writes, apply)

    def _enqueue(self, call: Call, queue: Queue, is_batch: bool, draft: Draft | ApiError) -> Json:
        if isinstance(draft, ApiError):
            raise draft
        if draft.size > (limit := queue.settings.number("MaximumMessageSize")):
            reason = f"Reason: Message must be shorter than {limit} bytes."
            raise sqs_errors.invalid(
                f"One or more parameters {'cannot be validated' if is_batch else 'are invalid'}. {reason}"
            )
        if call.caller.recording is not None:
            draft = replace(draft, message_id=str(uuid.uuid4()))  # the app may store it beside the job
            call.caller.recording.append((queue.name, draft))
            return {"MessageId": draft.message_id} | draft.digests()
        jobs = self._hooks.jobs_in(self._hooks.ids_in(draft.body), queue.name, draft.group)
        message = queue.send(draft, jobs, call.caller.name)
        sequence = {"SequenceNumber": message.sequence_number} if queue.settings.fifo else {}
        return {"MessageId": message.id} | draft.digests() | sequence

    async def _delete(self, call: Call, queue: Queue, entries: list[Json]) -> list[Outcome]:
        jobs = jobs_of(queue, entries)
        if not await self._hooks.reach(call, "deleting", jobs, queue.name):
            dropped = partial(events.Deleted, self._context.clock.now(), call.caller.name)
            for receipt in _each(entries, lambda entry: read_handle(_handle(entry))):
                if not isinstance(receipt, ApiError):
                    self._context.record(dropped(receipt.message_id, receipt.lease, "dropped"))
            raise sqs_errors.internal()
        outcomes = _each(entries, lambda entry: queue.delete(_handle(entry), call.caller))
        queue.dispatch()
        await self._hooks.reach(call, "deleted", jobs, queue.name)
        return [outcome or {} for outcome in outcomes]

    async def _change_visibility(self, call: Call, queue: Queue, entries: list[Json]) -> list[Outcome]:
        def is_release(entry: Json) -> bool:
            timeout = _visibility(entry)
            if timeout is None:
                raise sqs_errors.missing("VisibilityTimeout")
            message = queue.find(_handle(entry))
            timer = message and message.lease and message.lease.timer
            shortens = bool(timer and self._context.clock.now() + timeout < timer.at)
            return timeout == 0 or (call.caller.has_notice and timeout <= _LONGEST_RELEASE and shortens)

        def change(now: float, entry: Json) -> None:
            releasing = is_release(entry)
            queue.change_visibility(_handle(entry), entry["VisibilityTimeout"], call.caller, releasing, now)

        releases = True in _each(entries, is_release)
        jobs = jobs_of(queue, entries)
        if not await self._hooks.reach(call, "releasing" if releases else "extending", jobs, queue.name):
            raise sqs_errors.internal()
        outcomes = _each(entries, partial(change, self._context.clock.now()))
        queue.dispatch()
        return [outcome or {} for outcome in outcomes]


def _each(entries: list[E], act: Callable[[E], R]) -> list[R | ApiError]:
    outcomes: list[R | ApiError] = []
    for entry in entries:
        try:
            outcomes.append(act(entry))
        except ApiError as error:
            outcomes.append(error)
    return outcomes


def _handle(entry: Json) -> str:
    if not entry.get("ReceiptHandle"):
        raise sqs_errors.missing("ReceiptHandle")
    return str(entry["ReceiptHandle"])


def _visibility(params: Json) -> int | None:
    reason = f"VisibilityTimeout must be an integer between 0 and {MAX_VISIBILITY}"
    return sqs_errors.in_range(params, "VisibilityTimeout", 0, MAX_VISIBILITY, reason)


def jobs_of(queue: Queue, entries: list[Json]) -> tuple[str, ...]:
    messages = _each(entries, lambda entry: queue.find(_handle(entry)))
    return tuple(job for message in messages if isinstance(message, Message) for job in message.jobs)


def _checked_batch(action: str, entries: list[Json] | None) -> list[Json]:
    if not entries:
        message = f"There should be at least one {action}RequestEntry in the request."
        raise sqs_errors.bad_batch("EmptyBatchRequest", message)
    if len(entries) > 10:
        message = f"Maximum number of entries per request are 10. You have sent {len(entries)}."
        raise sqs_errors.bad_batch("TooManyEntriesInBatchRequest", message)
    ids = [entry.get("Id", "") for entry in entries]
    if not all(_BATCH_ID.fullmatch(id) for id in ids):
        raise sqs_errors.bad_batch(
            "InvalidBatchEntryId",
            "A batch entry id can only contain alphanumeric characters, hyphens and underscores. "
            "It can be at most 80 letters long.",
        )
    if repeated := [id for id in ids if ids.count(id) > 1]:
        raise sqs_errors.bad_batch("BatchEntryIdsNotDistinct", f"Id {repeated[0]} repeated.")
    return entries
