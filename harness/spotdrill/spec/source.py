"""`from:`, the team's own file that a testbed is read from."""

from typing import Any

from pydantic import Field, model_validator

from spotdrill.spec.values import Model, Text


class Source(Model):
    file: Text
    services: tuple[Text, ...] = ()  # by default all of a template's, or the likeliest of a Compose file's
    container: Text | None = None  # the worker, in a task that has several
    parameters: dict[str, Text] = Field(default_factory=dict)  # also placeholders, exports and Compose's variables

    @model_validator(mode="before")
    @classmethod
    def _bare_value_is_file(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data
