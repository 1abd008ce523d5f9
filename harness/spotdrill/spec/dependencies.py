"""The servers that a worker needs beside AWS, such as its database."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spotdrill.errors import FieldError
from spotdrill.spec.docker import EarlyText
from spotdrill.spec.values import Command, Duration, Model, Text, bare_value_is, matching
from spotdrill.spec.worker import Environment

PORT = "${port}"  # in a dependency's own command and variables
URLS = {"postgres": "postgresql://postgres@{host}:{port}/postgres", "redis": "redis://{host}:{port}"}

DependencyName = Annotated[
    Text, matching(r"[a-z][a-z0-9_-]{0,40}", "is {!r}. Use lower-case letters, digits, hyphens and underscores")
]


class Dependency(Model):
    server: Literal["postgres", "redis"] | None = None
    """One that spotdrill can start in either runtime. May stand alone."""
    command: Command | None = None
    """Any server. It must stay in the foreground and listen on `${port}` of 127.0.0.1."""
    image: EarlyText | None = None
    """Any image. It replaces the default of `server`, and `command` runs in it."""
    port: int | None = Field(None, ge=1, le=65_535)
    """The container's. By default one that the image exposes."""
    env: Environment = Field(default_factory=dict)
    """These and `command` may use `${port}`, `${scratch}`, `${python}` and `${env.NAME}`."""
    sql: Text | None = None
    """A file that `server: postgres` runs first. It cannot hold psql's own commands."""
    setup: Command | None = None
    """A command such as your migrations, run as `jobs.before` is once all dependencies are ready."""
    start_timeout: Duration = 120
    """For a process's port to accept."""

    _short_form = bare_value_is("server")

    @model_validator(mode="after")
    def _can_be_started(self) -> Self:
        if not (self.server or self.command or self.image):
            raise ValueError("has nothing to start. Give it `server`, `command` or `image`")
        if self.server and self.command:
            raise FieldError(("command",), "cannot go with `server`, which brings its own. Keep one")
        if self.sql and self.server != "postgres":
            raise FieldError(("sql",), "needs `server: postgres`. For any other, use `setup`")
        if self.command and not self.image and not any(PORT in text for text in (*self.command, *self.env.values())):
            raise FieldError(("command",), f"never uses {PORT}, and each scenario's copy needs its own. Listen on it")
        return self

    def runs_in_container(self, tasks_do: bool) -> bool:
        """Where it could run either way, it runs as the tasks do."""
        return bool(self.server or self.image) if tasks_do else not (self.server or self.command)
