"""The work that the harness sends."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from spotdrill.spec.values import Command, Duration, FieldError, Model, Text, between

MAX_JOBS = 1_000_000

# A poison job can never be done. A stuck one outlasts a drain: by its `slow` body, or because its write is stalled.
JobKind = Literal["healthy", "poison", "slow", "stalled"]

Body = Annotated[Text, BeforeValidator(lambda body: json.dumps(body) if isinstance(body, dict | list) else body)]


class Jobs(Model):
    count: int = Field(4, ge=0, le=MAX_JOBS)
    queue: Text | None = None  # by default the first
    body: Body = '{"id": "${job.id}"}'
    items: int | None = Field(None, ge=1, le=10_000)
    send: Command | None = None
    slow: Body | None = None
    poison: Body | None = None
    groups: int = Field(1, ge=1)  # FIFO message groups
    every: Annotated[Duration, between(0.1, 86_400, "spotdrill")] | None = None  # send `count` jobs in each period
    max_duration: Duration | None = None

    @model_validator(mode="before")
    @classmethod
    def _batch_body_lists_its_items(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("items") and "body" not in data:
            return data | {"body": '{"id": "${job.id}", "items": ${job.items}}'}
        return data

    @model_validator(mode="after")
    def _carries_its_ids(self) -> Self:
        needed = "${job.items}" if self.items else "${job.id}"
        carriers = {"send": " ".join(self.send)} if self.send else {"body": self.body}
        for key, text in (carriers | {"slow": self.slow or needed}).items():
            if needed not in text:
                raise FieldError((key,), f"does not hold {needed}, so finished work could not be told apart. Add it")
        return self

    @property
    def longest(self) -> float:
        """The longest that a healthy job takes."""
        return 30.0 if self.max_duration is None else self.max_duration
