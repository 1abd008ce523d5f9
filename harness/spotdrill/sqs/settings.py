"""A queue's attributes."""

import json
from dataclasses import dataclass, field

from spotdrill.aws import Account, ApiError
from spotdrill.spec.queue import Queue

MAX_MESSAGE_BYTES = 1_048_576
MAX_VISIBILITY = 43_200

# name: (default, lowest, highest)
_NUMBERS = {
    "VisibilityTimeout": (30, 0, MAX_VISIBILITY),
    "DelaySeconds": (0, 0, 900),
    "ReceiveMessageWaitTimeSeconds": (0, 0, 20),
    "MessageRetentionPeriod": (345_600, 60, 1_209_600),
    "MaximumMessageSize": (MAX_MESSAGE_BYTES, 1024, MAX_MESSAGE_BYTES),
}
_FIFO_ONLY = {"FifoQueue", "ContentBasedDeduplication", "DeduplicationScope", "FifoThroughputLimit"}
_OTHERS = {
    "RedrivePolicy",
    "RedriveAllowPolicy",
    "Policy",
    "KmsMasterKeyId",
    "KmsDataKeyReusePeriodSeconds",
    "SqsManagedSseEnabled",
}
SETTABLE = {*_NUMBERS, *_FIFO_ONLY, *_OTHERS}


@dataclass
class Settings:
    fifo: bool
    attributes: dict[str, str] = field(default_factory=lambda: {name: str(_NUMBERS[name][0]) for name in _NUMBERS})
    dead_letter_name: str | None = None
    max_receive_count: int = 0

    def update(self, attributes: dict[str, str]) -> None:
        for name, value in attributes.items():
            if name not in SETTABLE or (name in _FIFO_ONLY and not self.fifo):
                raise ApiError("InvalidAttributeName", f"Unknown Attribute {name}.")
            if name in _NUMBERS and not (value.isdecimal() and _NUMBERS[name][1] <= int(value) <= _NUMBERS[name][2]):
                raise _invalid(name)
        if "RedrivePolicy" in attributes:
            self.dead_letter_name, self.max_receive_count = self._redrive(attributes["RedrivePolicy"])
        self.attributes = {name: value for name, value in (self.attributes | attributes).items() if value}

    def number(self, name: str) -> int:
        return int(self.attributes[name])

    @property
    def content_based_deduplication(self) -> bool:
        return self.attributes.get("ContentBasedDeduplication", "").lower() == "true"

    def _redrive(self, text: str) -> tuple[str | None, int]:
        if not text:
            return None, 0
        try:
            policy = json.loads(text)
            name, count = policy["deadLetterTargetArn"].rsplit(":", 1)[1], int(policy["maxReceiveCount"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _invalid("RedrivePolicy") from None
        if name.endswith(".fifo") != self.fifo or not 1 <= count <= 1000:
            raise _invalid("RedrivePolicy")
        return name, count


def attributes_of(queue: Queue, account: Account) -> dict[str, str]:
    attributes = {
        "VisibilityTimeout": f"{queue.visibility_timeout:.0f}",
        "DelaySeconds": f"{queue.delay:.0f}",
        "ReceiveMessageWaitTimeSeconds": f"{queue.wait_time:.0f}",
        "MessageRetentionPeriod": f"{queue.retention:.0f}",
    }
    if queue.is_fifo:
        attributes |= {"FifoQueue": "true", "ContentBasedDeduplication": str(queue.content_based_deduplication).lower()}
    if queue.dead_letter_name:
        target = account.arn("sqs", queue.dead_letter_name)
        policy = {"deadLetterTargetArn": target, "maxReceiveCount": queue.max_receive_count}
        attributes["RedrivePolicy"] = json.dumps(policy, separators=(",", ":"))
    return attributes


def _invalid(name: str) -> ApiError:
    return ApiError("InvalidAttributeValue", f"Invalid value for the parameter {name}.")
