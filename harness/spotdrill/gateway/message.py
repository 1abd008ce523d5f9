"""A message, from the request that sends it to the form in which it is received."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from spotdrill.aws import ApiError, Json
from spotdrill.clock import Timer
from spotdrill.gateway import sqs_errors
from spotdrill.gateway.settings import Settings

if TYPE_CHECKING:
    from spotdrill.gateway.caller import Caller

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_ATTRIBUTES = 10


@dataclass(frozen=True, slots=True)
class Draft:
    """What a sender supplies."""

    body: str
    attributes: Json | None = None
    trace: str | None = None
    delay: int | None = None
    group: str | None = None
    deduplication_id: str | None = None

    @property
    def size(self) -> int:
        parts = ((name.encode(), it["DataType"].encode(), _value(it)) for name, it in (self.attributes or {}).items())
        return len(self.body.encode()) + sum(len(part) for attribute in parts for part in attribute)

    def digests(self) -> Json:
        """SDKs check these against what they sent."""
        found = {"MD5OfMessageBody": _md5(self.body.encode())}
        if self.attributes:
            found["MD5OfMessageAttributes"] = _attributes_md5(self.attributes)
        if self.trace:
            trace = {"AWSTraceHeader": {"DataType": "String", "StringValue": self.trace}}
            found["MD5OfMessageSystemAttributes"] = _attributes_md5(trace)
        return found


@dataclass(slots=True, eq=False)
class Lease:
    """One receive of a message. It stays the message's newest after it has run out."""

    number: int
    message: "Message"
    caller: "Caller"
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
        raise sqs_errors.bad_handle(handle) from None


def parse_handle(handle: str) -> tuple[str, int]:
    """The message's id and the lease's number."""
    return read_handle(handle)[:2]


def _mark_of(queue: str) -> str:
    """Of one length for every name, so that every handle ends in padding."""
    return _md5(queue.encode())[:8]


def parse_draft(params: Json, settings: Settings) -> Draft:
    body = params.get("MessageBody")
    if not body:
        raise sqs_errors.missing("MessageBody")
    if _FORBIDDEN.search(body):
        raise ApiError("InvalidMessageContents", "The message contains characters outside the allowed set.")
    draft = Draft(
        body,
        _checked_attributes(params.get("MessageAttributes")),
        params.get("MessageSystemAttributes", {}).get("AWSTraceHeader", {}).get("StringValue"),
        sqs_errors.in_range(params, "DelaySeconds", 0, 900, "DelaySeconds must be >= 0 and <= 900."),
        params.get("MessageGroupId"),
        params.get("MessageDeduplicationId"),
    )
    wrong_type = "The request include parameter that is not valid for this queue type."
    if settings.fifo:
        if not draft.group:
            raise sqs_errors.missing("MessageGroupId")
        if draft.delay:
            raise sqs_errors.invalid_value("DelaySeconds", draft.delay, wrong_type)
        if not draft.deduplication_id and not settings.content_based_deduplication:
            raise sqs_errors.invalid(
                "The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided "
                "explicitly"
            )
    elif draft.deduplication_id:
        raise sqs_errors.invalid_value("MessageDeduplicationId", draft.deduplication_id, wrong_type)
    return draft


def as_received(lease: Lease, params: Json, epoch: float, sender: str) -> Json:
    message, draft = lease.message, lease.message.draft
    found: Json = {
        "MessageId": message.id,
        "ReceiptHandle": lease.handle,
        "MD5OfBody": _md5(draft.body.encode()),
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
        found |= {"MessageAttributes": attributes, "MD5OfMessageAttributes": _attributes_md5(attributes)}
    return found


def _is_wanted(name: str, wanted: Sequence[str]) -> bool:
    return any(it in ("All", "*", name) or (it.endswith(".*") and name.startswith(it[:-2])) for it in wanted)


def _checked_attributes(attributes: Json | None) -> Json | None:
    if attributes and len(attributes) > _MAX_ATTRIBUTES:
        raise sqs_errors.invalid(f"Number of message attributes [{len(attributes)}] exceeds the allowed maximum [10].")
    for name, attribute in (attributes or {}).items():
        if attribute.get("DataType", "").split(".")[0] not in ("String", "Number", "Binary"):
            raise sqs_errors.invalid(f"The type of message (user) attribute '{name}' is invalid.")
        if not _value(attribute):
            raise sqs_errors.invalid(f"Message (user) attribute '{name}' must contain a non-empty value.")
    return attributes or None


def _value(attribute: Json) -> bytes:
    if attribute["DataType"].startswith("Binary"):
        return base64.b64decode(attribute.get("BinaryValue", ""))
    return str(attribute.get("StringValue", "")).encode()


def _attributes_md5(attributes: Json) -> str:
    """The encoding is in the SQS developer guide, under "Calculating the MD5 message digest"."""

    def sized(part: bytes) -> bytes:
        return len(part).to_bytes(4, "big") + part

    def encoded(name: str, attribute: Json) -> bytes:
        transport = b"\2" if attribute["DataType"].startswith("Binary") else b"\1"
        return sized(name.encode()) + sized(attribute["DataType"].encode()) + transport + sized(_value(attribute))

    return _md5(b"".join(encoded(name, attributes[name]) for name in sorted(attributes)))


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
