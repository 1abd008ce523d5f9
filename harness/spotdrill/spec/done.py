"""What counts as evidence that a job is done."""

from typing import Any, Self

from pydantic import model_validator

from spotdrill.spec.queue import QueueName
from spotdrill.spec.values import Command, Model, Pattern, Text

_STORES = ("dynamodb", "s3", "sqs", "sns", "http")


class Writes(Model):
    dynamodb: Text | None = None
    s3: Text | None = None
    sqs: QueueName | None = None
    sns: Text | None = None
    http: Text | None = None
    match: Pattern | None = None  # tells the final write from a claim in the same store

    @model_validator(mode="after")
    def _names_one_store(self) -> Self:
        if sum(getattr(self, store) is not None for store in _STORES) != 1:
            raise ValueError(f"must name one store. Use one of: {', '.join(_STORES)}")
        return self

    @property
    def service(self) -> str:
        return next(store for store in _STORES if getattr(self, store) is not None)

    @property
    def target(self) -> str:
        return str(getattr(self, self.service)).strip("/")

    def names(self, service: str, target: str) -> bool:
        return (service, target.removesuffix(".fifo")) == (self.service, self.target.removesuffix(".fifo"))


class Done(Model):
    log: Pattern | None = None
    writes: Writes | None = None
    check: Command | None = None

    @model_validator(mode="before")
    @classmethod
    def _http_needs_no_name(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("writes") == "http":
            return data | {"writes": {"http": "results"}}
        return data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.log, self.writes, self.check)) != 1:
            raise ValueError("must have one kind of evidence. Use one of: log, writes, check")
        return self
