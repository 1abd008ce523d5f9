"""A message, from the request that sends it to the form in which it is received."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spotdrill.aws import ApiError, Json
from spotdrill.clock import Timer
from spotdrill.sqs import errors
from spotdrill.sqs.client import Client
from spotdrill.sqs.message_attributes import FORBIDDEN, attributes_md5, checked_attributes, md5, value_of
from spotdrill.sqs.settings import Settings

_FIFO_ID = re.compile("[!-~]{1,128}")


@dataclass(frozen=True, slots=True)
class Draft:
    """What a sender supplies."""

    body: str
    attributes: Json | None = None
    trace: str | None = None
    delay: int | None = None
    group: str | None = None
    deduplication_id: str | None = None
    message_id: str | None = None  # if its sender has been told one already

    @property
    def size(self) -> int:
        attributes = (self.attributes or {}).items()
        sizes = (len((name + value["DataType"]).encode() + value_of(value)) for name, value in attributes)
        return len(self.body.encode()) + sum(sizes)

    def digests(self) -> Json:
        """SDKs check these against what they sent."""
        found = {"MD5OfMessageBody": md5(self.body.encode())}
        if self.attributes:
            found["MD5OfMessageAttributes"] = attributes_md5(self.attributes)
        if self.trace:
            trace = {"AWSTraceHeader": {"DataType": "String", "StringValue": self.trace}}
            found["MD5OfMessageSystemAttributes"] = attributes_md5(trace)
        return found


@dataclass(slots=True, eq=False)
class Lease:
    """One receive of a message. It stays the message's newest after it has run out."""

    number: int
    message: "Message"
    caller: Client
    queue: str
    began: float
    timer: Timer | None = None  # None while the message is visible

    @property
    def handle(self) -> str:
        # Like AWS's, it holds + / and =, which a client must encode.
        fields = f"{self.message.id}:{self.number:09}:{_mark_of(self.queue)}"
        return base64.b64encode(b"\xfb\xff\xbf" + fields.encode()).decode()


class Receipt(NamedTuple):
    """What a receipt handle holds."""

    message_id: str
    lease: int
    queue_mark: str

    def is_from(self, queue: str) -> bool:
        return self.queue_mark == _mark_of(queue)


@dataclass(slots=True, eq=False)
class Message:
    id: str
    draft: Draft
    jobs: tuple[str, ...]
    sent_at: float
    order: int = 0
    receives: int = 0
    first_received_at: float | None = None
    lease: Lease | None = None
    delay: Timer | None = None
    retention: Timer | None = None
    source_arn: str | None = None  # the queue that it was dead-lettered from

    @property
    def in_flight(self) -> bool:
        return self.lease is not None and self.lease.timer is not None

    @property
    def is_visible(self) -> bool:
        return not (self.in_flight or self.delay)

    @property
    def sequence_number(self) -> str:
        return str(10**19 + self.order)


def read_handle(handle: str) -> Receipt:
    try:
        message_id, number, queue_mark = base64.b64decode(handle, validate=True)[3:].decode().split(":")
        return Receipt(message_id, int(number), queue_mark)
    except ValueError:
        raise errors.bad_handle(handle) from None


def _mark_of(queue: str) -> str:
    """Of one length for every name, so that every handle ends in padding."""
    return md5(queue.encode())[:8]


def parse_draft(params: Json, settings: Settings) -> Draft:
    body = params.get("MessageBody")
    if not body:
        raise errors.missing("MessageBody")
    if FORBIDDEN.search(body):
        raise ApiError("InvalidMessageContents", "The message contains characters outside the allowed set.")
    draft = Draft(
        body,
        checked_attributes(params.get("MessageAttributes")),
        params.get("MessageSystemAttributes", {}).get("AWSTraceHeader", {}).get("StringValue"),
        errors.in_range(params, "DelaySeconds", 0, 900, "DelaySeconds must be >= 0 and <= 900."),
        _checked_id(params, "MessageGroupId"),
        _checked_id(params, "MessageDeduplicationId"),
    )
    wrong_type = "The request include parameter that is not valid for this queue type."
    if settings.fifo:
        if lack := missing_fifo_id(params, settings):
            raise lack
        if draft.delay:
            raise errors.invalid_value("DelaySeconds", draft.delay, wrong_type)
    elif draft.deduplication_id:
        raise errors.invalid_value("MessageDeduplicationId", draft.deduplication_id, wrong_type)
    return draft


def missing_fifo_id(params: Json, settings: Settings) -> ApiError | None:
    if settings.fifo and params.get("MessageGroupId") is None:
        return errors.missing("MessageGroupId")
    if settings.fifo and params.get("MessageDeduplicationId") is None and not settings.content_based_deduplication:
        return errors.invalid(
            "The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided "
            "explicitly"
        )
    return None


def _checked_id(params: Json, name: str) -> str | None:
    value: str | None = params.get(name)
    if value is not None and not _FIFO_ID.fullmatch(value):
        reason = f"{name} can only include alphanumeric and punctuation characters. 1 to 128 in length."
        raise errors.invalid_value(name, value, reason)
    return value


def as_received(lease: Lease, params: Json, epoch: float, sender: str) -> Json:
    message, draft = lease.message, lease.message.draft
    found: Json = {
        "MessageId": message.id,
        "ReceiptHandle": lease.handle,
        "MD5OfBody": md5(draft.body.encode()),
        "Body": draft.body,
    }
    if names := [*params.get("AttributeNames", ()), *params.get("MessageSystemAttributeNames", ())]:
        system = {
            "SenderId": sender,
            "SentTimestamp": str(int((epoch + message.sent_at) * 1000)),
            "ApproximateReceiveCount": str(message.receives),
            "ApproximateFirstReceiveTimestamp": str(int((epoch + (message.first_received_at or 0)) * 1000)),
            "MessageGroupId": draft.group,
            "MessageDeduplicationId": draft.deduplication_id,
            "SequenceNumber": draft.deduplication_id and message.sequence_number,
            "AWSTraceHeader": draft.trace,
            "DeadLetterQueueSourceArn": message.source_arn,
        }
        if chosen := {name: value for name, value in system.items() if value and _is_wanted(name, names)}:
            found["Attributes"] = chosen
    names = params.get("MessageAttributeNames", ())
    if attributes := {name: value for name, value in (draft.attributes or {}).items() if _is_wanted(name, names)}:
        found |= {"MessageAttributes": attributes, "MD5OfMessageAttributes": attributes_md5(attributes)}
    return found


def _is_wanted(name: str, wanted: Sequence[str]) -> bool:
    return any(ask in ("All", "*", name) or (ask.endswith(".*") and name.startswith(ask[:-2])) for ask in wanted)
