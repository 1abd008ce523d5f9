"""What one task runs: the task definition's half of a service."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from spotdrill.spec.values import Command, Duration, Model, Text, between

# `NAME:` with no value is an empty variable.
Environment = dict[str, Annotated[Text, BeforeValidator(lambda value: "" if value is None else value)]]
StopTimeout = Annotated[Duration, between(2, 120, "Fargate")]


class Worker(Model):
    command: Command | None = None
    image: Text | None = None
    build: Text | None = None
    cwd: Text = "."
    env: Environment = Field(default_factory=dict)
    secrets: Environment = Field(default_factory=dict)  # as `env`, but kept out of everything that is saved
    stop_timeout: StopTimeout = 30
    init: bool = False
    start_timeout: Duration = 60
    cpu: int = Field(256, ge=1)  # units, 1024 to a vCPU
    memory: int = Field(512, ge=1)  # MiB

    @property
    def needs_docker(self) -> bool:
        return self.image is not None or self.build is not None
