"""What must exist in the backend before a worker starts."""

from typing import Literal

from pydantic import Field

from spotdrill.spec.values import Model, Text

KeyType = Literal["S", "N", "B"]


class Table(Model):
    key: Text = "id"
    key_type: KeyType = "S"
    sort_key: Text | None = None
    sort_key_type: KeyType = "S"


class Resources(Model):
    tables: dict[str, Table] = Field(default_factory=dict)
    buckets: tuple[Text, ...] = ()
    topics: tuple[Text, ...] = ()
    parameters: dict[str, Text] = Field(default_factory=dict)
    secrets: dict[str, Text] = Field(default_factory=dict)
