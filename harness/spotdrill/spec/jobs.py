"""The work that the harness sends."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.values import Command, Duration, Model, Pattern, Text, bare_value_is, between

MAX_JOBS = 1_000_000
_MAX_ATTRIBUTES = 10

# A poison job can never be done. A stuck one outlasts a drain: by its `slow` body, or because its write is stalled.
JobKind = Literal["healthy", "poison", "slow", "stalled"]


def as_json(value: Any) -> str:
    """`${job.items}` is itself JSON, so it loses its quotes."""
    return json.dumps(value, ensure_ascii=False).replace('"${job.items}"', "${job.items}")


def with_bare_id(body: str) -> str:
    """An id that is a number loses its quotes where it is a whole value."""
    return re.sub(r'"(\$\{job\.id\})"(?!:)', r"\1", body)


Body = Annotated[
    Text,
    BeforeValidator(lambda body: as_json(body) if isinstance(body, dict | list) else body),
    WithJsonSchema({"type": ["string", "number", "boolean", "object", "array"]}),
]


def is_for_many(command: Sequence[str]) -> bool:
    """Whether one run of it serves a whole batch of jobs."""
    return any("${job.ids}" in word or "${job.count}" in word for word in command)


class IdForm(Model):
    """With neither, an id looks like job-1a2b3c4d."""

    form: Literal["uuid", "integer"] | None = None
    """May stand alone. An integer has nine digits, and is a number where it is a whole value."""
    printed: Pattern | None = None
    """A pattern whose group finds the app's own id in the output of `send`, or else of `before`."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value_is_form(cls, data: Any) -> Any:
        if not isinstance(data, dict | cls) and data not in ("uuid", "integer"):
            raise ValueError(f"is {data!r}. Use `uuid`, `integer` or a mapping such as {{printed: 'created (\\S+)'}}")
        return {"form": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _finds_one_thing(self) -> Self:
        if self.printed is not None and (self.form or not self.printed or re.compile(self.printed).groups > 1):
            raise FieldError(
                ("printed",), "must stand alone and have one group, around the id, as 'created (\\S+)' has"
            )
        return self


class Content(Model):
    """What an object holds."""

    file: Text | None = None
    """A file's bytes."""
    text: Body | None = None
    """Text, with its variables filled in. May stand alone."""

    _short_form = bare_value_is("text")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.text is None):
            raise ValueError("must have one source. Write {file: sample.png}, or {text: ...}")
        return self


class Attribute(Model):
    """A message attribute. A binary one holds the UTF-8 of its value."""

    value: Annotated[Text, Field(min_length=1)]
    """May stand alone, and a number is then a Number."""
    type: Literal["String", "Number", "Binary"] = "String"
    """Binary holds the value's UTF-8."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value_has_its_own_type(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return data
        return {"value": data, "type": "Number" if type(data) in (int, float) else "String"}


class Envelope(Model):
    """How a job reaches the queue. With both, the bucket's event goes through the topic."""

    s3: Text | None = None
    """A bucket. The body is uploaded, and the message is its `ObjectCreated:Put` event."""
    key: Text = "${job.id}.json"
    """The object's."""
    sns: Text | None = None
    """A topic. The message arrives inside an unsigned notification."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value_is_service(cls, data: Any) -> Any:
        if isinstance(data, str) and data not in ("s3", "sns"):
            raise ValueError(f"is {data!r}. Use `sns`, `s3` or a mapping such as {{s3: uploads}}")
        return {data: "jobs"} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _names_a_source(self) -> Self:
        if not (self.s3 or self.sns):
            raise ValueError("names no source. Give it `sns: TOPIC`, `s3: BUCKET` or both")
        if self.s3 and "${job.id}" not in self.key:
            raise FieldError(("key",), "does not hold ${job.id}, so jobs would overwrite each other. Add it")
        return self


class Jobs(Model):
    count: int = Field(4, ge=0, le=MAX_JOBS)
    """How many a scenario sends. 0 where a service of yours sends them."""
    id: IdForm = Field(default_factory=IdForm)
    """By default like `job-1a2b3c4d`, and new in every run."""
    queue: Text | None = None
    """By default the first."""
    queues: tuple[Text, ...] = ()
    """In place of `queue`: each gets a job in turn."""
    body: Body = '{"id": "${job.id}"}'
    """Text or a mapping."""
    samples: Text | None = None
    """A file of bodies, used in turn: one a line, a JSON list, or the output of `aws sqs receive-message`."""
    id_field: Text | None = None
    """The field of a sample that takes the id, such as `order.id`. Otherwise write `${job.id}` in each."""
    attributes: dict[str, Attribute] = Field(default_factory=dict, max_length=_MAX_ATTRIBUTES)
    """Up to ten message attributes."""
    envelope: Envelope | None = None
    """`sns`, `s3`, or a mapping of either or both."""
    items: int | None = Field(None, ge=1, le=10_000)
    """Makes each job a batch of so many. `${job.items}` is a JSON list of ids, and each must get done."""
    send: Command | None = None
    """Your own producer's command. It runs ahead of time, and what it sent is replayed."""
    before: Command | None = None
    """A command to run for each job, with the worker's `env`. Its writes are not evidence."""
    rows: dict[Text, dict[str, Any]] = Field(default_factory=dict)
    """A DynamoDB item for each job, by table. An undeclared table's key is the first field with `${job.id}`."""
    objects: dict[Text, Content] = Field(default_factory=dict)
    """An S3 object for each job, by `BUCKET/KEY`."""
    slow: Body | None = None
    """A body that outlasts the drain. Enables `interrupt-stuck`."""
    poison: Body | None = None
    """A body that can never be handled. Enables `poison`."""
    groups: int = Field(1, ge=1)
    """FIFO message groups."""
    every: Annotated[Duration, between(0.1, 86_400, "spotdrill")] | None = None
    """Sends `count` jobs in each such period."""
    max_duration: Duration | None = None
    """The longest that a healthy job takes, by default 30s. No job is called lost or unfinished sooner."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_what_follows(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("items") and not (data.get("samples") or "body" in data):
            data = data | {"body": '{"id": "${job.id}", "items": ${job.items}}'}
        if isinstance(data, dict) and data.get("id") == "integer":
            default = {} if data.keys() & {"samples", "body"} else {"body": {"id": "${job.id}"}}
            bodies = {key: body for key, body in (default | data).items() if key in ("body", "slow", "poison")}
            data = data | {
                key: with_bare_id(as_json(body)) for key, body in bodies.items() if isinstance(body, dict | list)
            }
        if isinstance(data, dict) and isinstance(queues := data.get("queues"), list) and queues:
            data = data | {"queue": queues[0]}
        return data

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.samples and "body" in self.model_fields_set:
            raise FieldError(("samples",), "cannot stand beside `body`. Keep one of them")
        if self.id_field and not self.samples:
            raise FieldError(("id_field",), "is about `samples`, and there are none. Remove it")
        for key in ("samples", "attributes", "envelope", "queues"):
            if self.send and getattr(self, key):
                raise FieldError((key,), "cannot stand beside `send`, which makes the whole message. Keep one of them")
        if self.count * (self.items or 1) > MAX_JOBS:
            raise FieldError(("items",), f"times `count` passes the limit of {MAX_JOBS:,}. Lower one of them")
        return self

    @model_validator(mode="after")
    def _carries_its_ids(self) -> Self:
        needed = self.id_variable
        carriers = {"send": " ".join(self.send)} if self.send else {} if self.samples else {"body": self.body}
        if self.send and not self.items and (self.id.printed or "${job.ids}" in carriers["send"]):
            carriers = {}
        for key, text in (carriers | {"slow": self.slow or needed}).items():
            if needed not in text and not self.has_id_outside_body:
                raise FieldError((key,), f"does not hold {needed}, so finished work could not be told apart. Add it")
        return self

    @model_validator(mode="after")
    def _commands_have_their_ids(self) -> Self:
        if self.id.printed and not self.id_printer:
            raise FieldError(("id",), "is printed by a command, and there is none. Add `send` or `before`")
        for key, command in (("before", self.before or ()), ("send", self.send or ())):
            text = " ".join(command)
            if key == self.id_printer and "${job.id" in text:
                raise FieldError((key,), "prints the id, so it cannot be given one. Remove ${job.id}, or `id.printed`")
            if is_for_many(command) and (single := re.search(r"\$\{job\.(id|items|number)\}", text)):
                raise FieldError((key,), f"runs once for many jobs, so it cannot have {single[0]} too. Remove one")
        return self

    @property
    def id_printer(self) -> Literal["send", "before"] | None:
        return None if not self.id.printed else "send" if self.send else "before" if self.before else None

    @property
    def needs_making(self) -> bool:
        """Whether a job is more than its message."""
        return bool(self.send or self.before or self.rows or self.objects)

    def is_a_number(self, value: object) -> bool:
        return value == "${job.number}" or (value == "${job.id}" and self.id.form == "integer")

    @property
    def id_variable(self) -> str:
        return "${job.items}" if self.items else "${job.id}"

    @property
    def has_id_outside_body(self) -> bool:
        keys = [self.envelope.key] if self.envelope and self.envelope.s3 else []
        return any(self.id_variable in text for text in (*keys, *(it.value for it in self.attributes.values())))

    @property
    def longest(self) -> float:
        """The longest that a healthy job takes."""
        return 30.0 if self.max_duration is None else self.max_duration
