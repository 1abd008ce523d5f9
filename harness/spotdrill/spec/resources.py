"""What must exist in the backend before a worker starts."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.jobs import Body
from spotdrill.spec.values import Model, Text, matching

KeyType = Literal["S", "N", "B"]

BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_BUCKET = matching(BUCKET_NAME, "is {!r}. A bucket's name has 3 to 63 lower-case letters, digits, dots and hyphens")
_OBJECT = matching(rf"(?s){BUCKET_NAME.pattern}/.+", "is not a bucket and a key. Write it like models/v1/weights.json")


class Keys(Model):
    key: Text = "id"
    """The partition key."""
    key_type: KeyType = "S"
    """Its type."""
    sort_key: Text | None = None
    """If it has one."""
    sort_key_type: KeyType = "S"
    """Its type."""


class Table(Keys):
    indexes: dict[str, Keys] = Field(default_factory=dict)
    """Global secondary indexes."""
    items: tuple[dict[str, Any], ...] = ()
    """What it starts with."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value_is_key(cls, data: Any) -> Any:
        return {} if data is None else {"key": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _items_have_their_keys(self) -> Self:
        for number, item in enumerate(self.items):
            for key in filter(None, (self.key, self.sort_key)):
                if key not in item:
                    raise FieldError(("items", number), f"lacks the table's key `{key}`. Add it")
        return self


class Resources(Model):
    tables: dict[str, Table] = Field(default_factory=dict)
    """DynamoDB tables."""
    buckets: tuple[Annotated[Text, _BUCKET], ...] = ()
    """Their names."""
    objects: dict[Annotated[str, _OBJECT], Body] = Field(default_factory=dict)
    """Contents, by `BUCKET/KEY`."""
    topics: tuple[Text, ...] = ()
    """Their names."""
    parameters: dict[str, Body] = Field(default_factory=dict)
    """SSM's, by name."""
    secrets: dict[str, Body] = Field(default_factory=dict)
    """Secrets Manager's, by name."""
