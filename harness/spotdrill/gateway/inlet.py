"""The way from the backend's SQS into the gateway's queues. Nothing flows back.

The backend cannot follow the scenario's clock, so each message is drawn from it once and deleted there. From then on
the gateway keeps it, and its leases.
"""

import asyncio
import os
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spotdrill.aws import Account, Json
from spotdrill.errors import TestbedError
from spotdrill.gateway.upstream import Upstream
from spotdrill.sqs.message import Draft
from spotdrill.sqs.message_attributes import value_of
from spotdrill.sqs.settings import MAX_MESSAGE_BYTES

Addressed = tuple[str, Draft]  # a queue's name, and a message for it

_BATCH = 10
_ALL: Json = {"AttributeNames": ["All"], "MessageAttributeNames": ["All"], "MaxNumberOfMessages": _BATCH}
# In real seconds, which the backend keeps.
_DELIVERY_SECONDS, _SWEEP_SECONDS = 0.25, 1


class Inlet:
    def __init__(self, upstream: Upstream, queues: Collection[str], admit: Callable[[str, Draft, str], None]) -> None:
        """`admit` is given the queue, the draft and the id of each message that someone else sent to the backend."""
        self.is_open = False
        self.urls: dict[str, str] = {}  # of the backend's queues, by name
        self._upstream, self._queues, self._admit = upstream, queues, admit
        self._sender: Any = None
        self._lock = asyncio.Lock()
        self._wake = asyncio.Event()
        self._expects_until = 0.0

    @property
    def is_expecting(self) -> bool:
        """Whether the backend may still deliver a message. It does so in real time, so the clock must not jump."""
        return self._expects_until > 0

    def expect(self) -> None:
        self._expects_until = time.monotonic() + _DELIVERY_SECONDS
        self._wake.set()

    async def open(self) -> None:
        """Gives the backend a queue for each of the gateway's that it lacks."""
        self.is_open = True
        for name in [name for name in self._queues if name not in self.urls]:
            fifo = {"FifoQueue": "true", "ContentBasedDeduplication": "true"} if name.endswith(".fifo") else {}
            created = await self._upstream.call("sqs", "CreateQueue", {"QueueName": name, "Attributes": fifo})
            self.urls[name] = created["QueueUrl"]

    async def open_to_jobs(self) -> None:
        """For a backend that users can send to. From now on the scenario's jobs take that way too."""
        await self.open()
        account = self._upstream.account
        # An emulator that has no accounts would hand one scenario's jobs to another.
        self.is_open = all(account.id in url for url in self.urls.values())
        if self.is_open:
            self._sender = localstack_sqs(await self._upstream.url(), account)
            self._wake.set()

    async def run(self) -> None:
        while True:
            if not self.is_open:
                await self._wake.wait()
            pause = _DELIVERY_SECONDS if self.is_expecting else _SWEEP_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), pause)
            self._wake.clear()
            await self.sweep()

    async def sweep(self) -> None:
        """Admits all that the backend holds now."""
        async with self._lock:
            began = time.monotonic()
            await self.open()
            for name in list(self.urls):
                while await self._draw(name, {}):
                    pass
            if began > self._expects_until:
                self._expects_until = 0

    async def carry(self, messages: Sequence[Addressed]) -> list[Draft]:
        """Sends jobs to the backend's SQS, if it is open to them, and returns each as it was drawn from there."""
        if self._sender is None:
            return [draft for _, draft in messages]
        drafts: list[Draft] = []
        while len(drafts) < len(messages):
            names, batch = zip(*messages[len(drafts) : len(drafts) + _BATCH], strict=True)
            is_one_call = len(set(names)) == 1 and sum(draft.size for draft in batch) <= MAX_MESSAGE_BYTES
            async with self._lock:
                await self.open()
                drafts += await self._carry_batch(names[0], batch if is_one_call else batch[:1])
        return drafts

    async def _carry_batch(self, name: str, batch: Sequence[Draft]) -> list[Draft]:
        from botocore.exceptions import BotoCoreError, ClientError

        entries = [_entry(str(number), draft, name.endswith(".fifo")) for number, draft in enumerate(batch)]
        try:
            reply = await asyncio.to_thread(self._sender.send_message_batch, QueueUrl=self.urls[name], Entries=entries)
        except (BotoCoreError, ClientError) as error:
            reply = {"Failed": [{"Message": str(error)}]}
        if failed := reply.get("Failed"):
            raise TestbedError(f"The backend's SQS refused a job: {failed[0].get('Message')}")
        ids = {int(entry["Id"]): entry["MessageId"] for entry in reply["Successful"]}
        drawn: dict[str, Json] = {id: {} for id in ids.values()}
        while not all(drawn.values()):
            if not await self._draw(name, drawn, WaitTimeSeconds=20):
                raise TestbedError(f"A job did not come back from the backend's queue {name}. Does another read it?")
        pairs = ((draft, drawn[ids[number]]) for number, draft in enumerate(batch))
        return [replace(sent, body=got["Body"], attributes=got.get("MessageAttributes") or None) for sent, got in pairs]

    async def _draw(self, name: str, ours: dict[str, Json], **wait: int) -> bool:
        """One receive. A message whose id is in `ours` is put there, and any other is admitted."""
        queue = {"QueueUrl": self.urls[name]}
        reply = await self._upstream.call("sqs", "ReceiveMessage", queue | _ALL | wait)
        if not (messages := reply.get("Messages")):
            return False
        for found in messages:
            if found["MessageId"] in ours:
                ours[found["MessageId"]] = found
            else:
                group, id = map(found.get("Attributes", {}).get, ("MessageGroupId", "MessageDeduplicationId"))
                draft = Draft(found["Body"], found.get("MessageAttributes"), group=group, deduplication_id=id)
                self._admit(name, draft, found["MessageId"])
        handles = [{"Id": found["MessageId"], "ReceiptHandle": found["ReceiptHandle"]} for found in messages]
        await self._upstream.call("sqs", "DeleteMessageBatch", queue | {"Entries": handles})
        return True


def localstack_sqs(url: str, account: Account) -> Any:
    """localstack-client reads its endpoint from AWS_ENDPOINT_URL, which the user's shell may point anywhere."""
    from botocore.config import Config
    from localstack_client.session import Session

    users_own = os.environ.get("AWS_ENDPOINT_URL")
    os.environ["AWS_ENDPOINT_URL"] = url
    session = Session(aws_access_key_id=account.id, region_name=account.region)
    del os.environ["AWS_ENDPOINT_URL"]
    os.environ.update({} if users_own is None else {"AWS_ENDPOINT_URL": users_own})
    return session.client("sqs", config=Config(proxies={}, retries={"total_max_attempts": 1}))


def _entry(id: str, draft: Draft, is_fifo: bool) -> Json:
    """Delay and deduplication are left to the gateway, since they go by the scenario's clock."""
    attributes = {
        name: value | {"BinaryValue": value_of(value)} if "BinaryValue" in value else value
        for name, value in (draft.attributes or {}).items()
    }
    order = {"MessageGroupId": draft.group, "MessageDeduplicationId": str(uuid.uuid4())} if is_fifo else {}
    return {"Id": id, "MessageBody": draft.body, "MessageAttributes": attributes, **order}
