"""An SQS queue."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.values import Duration, Model, Text, between, matching

QUEUE_NAME = re.compile(r"(?=.{1,80}$)[A-Za-z0-9_-]+(\.fifo)?")
_NAME = matching(QUEUE_NAME, "is {!r}. A queue's name has at most 80 letters, digits, hyphens and underscores")


def _is_whole(seconds: float) -> float:
    if seconds != int(seconds):
        raise ValueError(f"is {seconds:g}s, but SQS counts in whole seconds. Round it")
    return seconds


QueueName = Annotated[Text, _NAME]
Seconds = Annotated[Duration, AfterValidator(_is_whole)]


class Queue(Model):
    name: QueueName
    """By default its key, or `jobs` under `queue`. With only a name, it takes the worker's own CreateQueue."""
    visibility_timeout: Annotated[Seconds, between(0, 43_200, "SQS")] = 30
    """How long a receive hides a message."""
    max_receive_count: int | None = Field(None, ge=1, le=1000)
    """Adds a dead-letter queue."""
    dead_letter_queue: QueueName | None = None
    """By default `NAME-dlq`."""
    fifo: bool = False
    """Its name gains `.fifo`."""
    content_based_deduplication: bool = False
    """For a FIFO queue."""
    delay: Annotated[Seconds, between(0, 900, "SQS")] = 0
    """Of each new message."""
    wait_time: Annotated[Seconds, between(0, 20, "SQS")] = 0
    """Of a receive that states none."""
    retention: Annotated[Seconds, between(60, 1_209_600, "SQS")] = 345_600
    """Older messages are dropped."""

    @model_validator(mode="after")
    def _has_a_count_for_its_dead_letters(self) -> Self:
        if self.dead_letter_queue and not self.max_receive_count:
            raise FieldError(("dead_letter_queue",), "would never get a message. Add max_receive_count")
        return self

    @property
    def is_fifo(self) -> bool:
        return self.fifo or self.name.endswith(".fifo")

    @property
    def sqs_name(self) -> str:
        return self._suffixed(self.name)

    @property
    def dead_letter_name(self) -> str | None:
        if self.max_receive_count is None:
            return None
        return self._suffixed(self.dead_letter_queue or f"{self.name.removesuffix('.fifo')[:71]}-dlq")

    def _suffixed(self, name: str) -> str:
        return f"{name.removesuffix('.fifo')}.fifo" if self.is_fifo else name
