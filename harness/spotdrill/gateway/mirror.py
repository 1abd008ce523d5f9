"""Keeps the backend's queues in step with the gateway's.

The backend stores the messages, and is the way in for those that other services deliver. It cannot follow the
harness's clock, so the gateway takes each message from it once, for 12 hours, and decides every receive itself.
The writes trail behind in batches, so that no task waits for them.
"""

import asyncio
import itertools
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from spotdrill.aws import Json
from spotdrill.errors import TestbedError
from spotdrill.gateway.upstream import Upstream
from spotdrill.sqs.message import Draft, Message
from spotdrill.sqs.settings import MAX_MESSAGE_BYTES, MAX_VISIBILITY

_WINDOW = 200  # messages in the backend at once, for each queue: its receive slows with depth
_BATCH = 10
_LAG_SECONDS = 0.1
_SWEEP_SECONDS = 0.25


@dataclass
class _Shelf:
    url: str = ""
    waiting: OrderedDict[str, Message] = field(default_factory=OrderedDict)  # a dict slows as its front is emptied
    handles: dict[str, str | None] = field(default_factory=dict)  # by our id; None until the backend hands it over
    sent: dict[str, str] = field(default_factory=dict)  # the backend's id -> ours
    doomed: list[str] = field(default_factory=list)


class Mirror:
    def __init__(self, upstream: Upstream, on_foreign: Callable[[str, Draft, str], None]) -> None:
        self.watches = False  # whether messages may arrive by way of the backend
        self._upstream = upstream
        self._on_foreign = on_foreign
        self._shelves: dict[str, _Shelf] = {}
        self._changed = asyncio.Event()
        self._lock = asyncio.Lock()
        self._copies = itertools.count()
        self._expects_until = 0.0

    @property
    def is_expecting(self) -> bool:
        """Whether the backend may still deliver a message. It does so in real time, so the clock must not jump."""
        return self._expects_until > 0

    def expect(self) -> None:
        self._expects_until = time.monotonic() + _SWEEP_SECONDS
        self._changed.set()

    def add_queue(self, queue: str) -> None:
        self._shelves.setdefault(queue, _Shelf())
        self._changed.set()

    def keep(self, queue: str, message: Message) -> None:
        shelf = self._shelves[queue]
        if message.id not in shelf.handles:
            shelf.waiting[message.id] = message
            self._changed.set()

    def drop(self, queue: str, message: Message) -> None:
        shelf = self._shelves[queue]
        shelf.waiting.pop(message.id, None)
        if handle := shelf.handles.pop(message.id, None):
            shelf.doomed.append(handle)
            self._changed.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _SWEEP_SECONDS if self.watches else None)
            await asyncio.sleep(_LAG_SECONDS)
            await self.sync()

    async def sync(self) -> None:
        async with self._lock:
            began = time.monotonic()
            await self._sync()
            if began > self._expects_until:
                self._expects_until = 0

    async def audit(self) -> None:
        """The backend must hold as many messages as the gateway gave it, or the run cannot be trusted."""
        async with self._lock:
            await self._sync()
            for name, shelf in self._shelves.items():
                names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
                counts = (await self._sqs("GetQueueAttributes", shelf, AttributeNames=names))["Attributes"]
                held, expected = sum(int(counts[it]) for it in names), len(shelf.handles) + len(shelf.doomed)
                if held < expected:
                    raise TestbedError(f"The backend holds {held} messages in {name}, but was given {expected}.")

    async def _sync(self) -> None:
        self._changed.clear()
        for name, shelf in list(self._shelves.items()):
            if not shelf.url:
                attributes = {"FifoQueue": "true"} if name.endswith(".fifo") else {}
                created = await self._upstream.call("sqs", "CreateQueue", {"QueueName": name, "Attributes": attributes})
                shelf.url = created["QueueUrl"]
            await self._send(name, shelf)
            while (shelf.sent or self.watches) and await self._take(name, shelf):
                pass
            while shelf.doomed:
                entries = [{"Id": str(n), "ReceiptHandle": it} for n, it in enumerate(shelf.doomed[:_BATCH])]
                await self._sqs("DeleteMessageBatch", shelf, Entries=entries)
                del shelf.doomed[: len(entries)]

    async def _send(self, name: str, shelf: _Shelf) -> None:
        for _ in range((_WINDOW - len(shelf.handles)) // _BATCH):
            batch = list(itertools.islice(shelf.waiting.values(), _BATCH))
            if not batch:
                return
            if sum(message.draft.size for message in batch) > MAX_MESSAGE_BYTES:
                batch = batch[:1]
            for message in batch:
                del shelf.waiting[message.id]
                shelf.handles[message.id] = None
            entries = [self._entry(name, message) for message in batch]
            for entry in (await self._sqs("SendMessageBatch", shelf, Entries=entries))["Successful"]:
                shelf.sent[entry["MessageId"]] = entry["Id"]

    def _entry(self, queue: str, message: Message) -> Json:
        """Without attributes: nothing reads the copy's, and a backend may refuse some that SQS takes."""
        entry: Json = {"Id": message.id, "MessageBody": message.draft.body}
        if queue.endswith(".fifo"):
            # A group to itself, or the one before it would block it for the 12 hours.
            entry["MessageGroupId"] = entry["MessageDeduplicationId"] = f"copy-{next(self._copies)}"
        return entry

    async def _take(self, name: str, shelf: _Shelf) -> bool:
        reply = await self._sqs(
            "ReceiveMessage",
            shelf,
            MaxNumberOfMessages=_BATCH,
            VisibilityTimeout=MAX_VISIBILITY,
            AttributeNames=["All"],
            MessageAttributeNames=["All"],
        )
        for found in reply.get("Messages", ()):
            ours = shelf.sent.pop(found["MessageId"], None)
            if ours is None:
                self._admit_foreign(name, shelf, found)
            elif shelf.handles.get(ours, "dropped meanwhile") is None:
                shelf.handles[ours] = found["ReceiptHandle"]
            else:
                shelf.doomed.append(found["ReceiptHandle"])
        return bool(reply.get("Messages"))

    def _admit_foreign(self, name: str, shelf: _Shelf, found: Json) -> None:
        system = found.get("Attributes", {})
        is_new = found["MessageId"] not in shelf.handles
        shelf.handles[found["MessageId"]] = found["ReceiptHandle"]
        if is_new and system.get("ApproximateReceiveCount", "1") == "1":
            group, deduplication_id = system.get("MessageGroupId"), system.get("MessageDeduplicationId")
            draft = Draft(found["Body"], found.get("MessageAttributes"), group=group, deduplication_id=deduplication_id)
            self._on_foreign(name, draft, found["MessageId"])

    async def _sqs(self, action: str, shelf: _Shelf, **params: object) -> Json:
        return await self._upstream.call("sqs", action, {"QueueUrl": shelf.url, **params})
