"""The settings that only containers have."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from spotdrill.spec.values import Model, Text, bare_value_is, matching
from spotdrill.spec.variables import references

# `closed` gives tasks no route out, so an SDK that ignores the endpoint cannot reach AWS.
Network = Literal["closed", "open"]


def _known_before_the_run(text: str) -> str:
    for name in references(text):
        if not name.startswith("env."):
            raise ValueError(f"uses ${{{name}}}, but only ${{env.NAME}} is known before the testbed starts. Remove it")
    return text


EarlyText = Annotated[Text, AfterValidator(_known_before_the_run)]
Platform = Annotated[Text, matching(r"linux/\w+(/\w+)?", "is {!r}. Write it like linux/amd64 or linux/arm64")]


class Build(Model):
    context: Text = "."
    """A folder. May stand alone."""
    dockerfile: Text = "Dockerfile"
    """From the context."""
    target: Text | None = None
    """A stage."""
    args: dict[str, EarlyText] = Field(default_factory=dict)
    """Build arguments."""

    _short_form = bare_value_is("context")


class Volume(Model):
    """A path of this machine, or a name for an empty volume that the containers of one task share."""

    source: EarlyText
    """A path, or the name of an empty volume that one task's containers share."""
    target: Text
    """The path in the container."""
    read_only: bool = False
    """As `:ro`."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        parts = re.fullmatch(r"([^:]+):(/[^:]*)(?::(ro|rw))?", data)
        if parts is None:
            raise ValueError(f"is {data!r}. Write it like ./config:/app/config:ro or scratch:/scratch")
        return {"source": parts[1], "target": parts[2], "read_only": parts[3] == "ro"}

    @property
    def is_path(self) -> bool:
        return self.source.startswith((".", "~")) or "/" in self.source


class ComposeFile(Model):
    """The team's own Compose file."""

    file: Text
    """Its path. May stand alone."""
    services: tuple[Text, ...] = ()
    """By default all."""

    _short_form = bare_value_is("file")
