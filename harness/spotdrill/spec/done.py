"""What counts as evidence that a job is done."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.queue import QueueName
from spotdrill.spec.values import Command, Model, Pattern, Text

_STORES = ("dynamodb", "s3", "sqs", "sns", "http", "stub")


class Writes(Model):
    dynamodb: Text | None = None
    """A table. Unless `resources` declares it, its key comes from the worker's first use."""
    s3: Text | None = None
    """A bucket."""
    sqs: QueueName | None = None
    """Another queue."""
    sns: Text | None = None
    """A topic."""
    http: Text | None = None
    """A name for `${results.url}`. `writes: http` needs none."""
    stub: Text | None = None
    """A stub."""
    match: Pattern | None = None
    """A pattern that tells the final write from a claim in the same store."""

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


class Sign(Model):
    """One kind of evidence."""

    log: Pattern | None = None
    """A pattern for an output line that holds the id."""
    writes: Writes | None = None
    """A successful write that holds the id, to a store that spotdrill creates."""
    check: Command | None = None
    """A command that prints the ids of finished jobs. It gets the worker's `env`."""
    stub: Text | None = None
    """A stub that accepted a call with the id, other than a read."""

    @model_validator(mode="before")
    @classmethod
    def _http_needs_no_name(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("writes") == "http":
            return data | {"writes": {"http": "results"}}
        return data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = type(self).model_fields
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"must have one kind of evidence. Use one of: {', '.join(kinds)}")
        return self

    @cached_property
    def store(self) -> Writes | None:
        return Writes(stub=self.stub) if self.stub else self.writes

    @property
    def in_words(self) -> str:
        if store := self.store:
            match = f" that matches `{store.match}`" if store.match else ""
            return f"a {'call' if store.stub else 'write'} to {store.target}{match}"
        return "a line from `check`" if self.check else f"a line that matches `{self.log}`"


class Done(Sign):
    all: tuple[Sign, ...] | None = Field(None, min_length=1)
    """A list of kinds, each of which a job needs."""

    @model_validator(mode="after")
    def _has_no_part_twice(self) -> Self:
        for number, sign in enumerate(self.signs):
            if any(sign.model_dump() == earlier.model_dump() for earlier in self.signs[:number]):
                raise FieldError(("all", number), "is the same as an earlier entry. Remove it")
        return self

    @property
    def signs(self) -> tuple[Sign, ...]:
        """A job is done once it has each of these."""
        return self.all or (self,)
