"""What one task runs: the task definition's half of a service."""

import graphlib
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from spotdrill.errors import FieldError, suggest
from spotdrill.spec.docker import Build, EarlyText, Platform, Volume
from spotdrill.spec.health import HealthTiming, RestartPolicy, switch_is_default
from spotdrill.spec.values import Command, Duration, Model, Name, Text, between

# What sidecars call the container that the service's own settings describe.
MAIN_CONTAINER = "worker"

# `NAME:` with no value is an empty variable.
Environment = dict[str, Annotated[Text, BeforeValidator(lambda value: "" if value is None else value)]]
StopTimeout = Annotated[Duration, between(2, 120, "Fargate")]
Condition = Literal["START", "COMPLETE", "SUCCESS", "HEALTHY"]


def _as_conditions(value: Any) -> Any:
    if isinstance(value, str | list):
        return {str(name): "START" for name in ([value] if isinstance(value, str) else value)}
    return value


class Container(Model):
    command: Command | None = None
    """A string or a list, never run through a shell. It replaces an image's `CMD`."""
    image: EarlyText | None = None
    """Pulled only if it is not here. May use `${env.NAME}`."""
    build: Build | None = None
    """Built at each run, with Docker's cache."""
    entry_point: Command | None = None
    """Replaces the image's `ENTRYPOINT`."""
    env: Environment = Field(default_factory=dict)
    """Its variables. Their values are never saved."""
    secrets: Environment = Field(default_factory=dict)
    """As `env`, but masked in logs however plain they look."""
    init: bool = False
    """ECS's `initProcessEnabled`: an init is PID 1, and passes signals on."""
    cpu: int = Field(256, ge=1)
    """1024 to a vCPU. Imposed on a container only if stated."""
    memory: int = Field(512, ge=6)
    """In MiB. Imposed on a container only if stated, with no swap."""
    volumes: tuple[Volume, ...] = ()
    """Such as `./config:/app/config:ro`, or mappings."""
    essential: bool = True
    """Whether its exit stops the task."""
    depends_on: Annotated[dict[str, Condition], BeforeValidator(_as_conditions)] = Field(default_factory=dict)
    """Conditions by container, or a list for START. The main one is `worker`."""
    health_check: Command | None = None
    """A command. As on ECS, the image's own `HEALTHCHECK` is ignored."""
    health_timing: HealthTiming = Field(default_factory=HealthTiming)
    """Of that check."""
    restart_policy: Annotated[RestartPolicy | None, BeforeValidator(switch_is_default)] = None
    """`true`, or a mapping. Only the main container's is emulated."""

    @model_validator(mode="after")
    def _has_something_to_run(self) -> Self:
        if self.image is not None and self.build is not None:
            raise FieldError(("image",), "cannot go with `build`. Keep one of them")
        if self.image == "":
            raise FieldError(("image",), "is empty. Name the image to run")
        if self.command is None and not self.has_image:
            raise ValueError("needs command, image or build. Add `command: python worker.py` or `image: NAME`")
        return self

    @property
    def has_image(self) -> bool:
        return self.image is not None or self.build is not None

    # The defaults serve metadata and cost. Only a stated figure is imposed, since a quarter of a core is slow.
    @property
    def cpu_limit(self) -> int | None:
        return self.cpu if "cpu" in self.model_fields_set else None

    @property
    def memory_limit(self) -> int | None:
        return self.memory if "memory" in self.model_fields_set else None


class Worker(Container):
    cwd: Text = "."
    """Of a `command` that has no image."""
    platform: Platform | None = None
    """Such as `linux/arm64`, for the whole task."""
    stop_timeout: StopTimeout = 30
    """From SIGTERM to SIGKILL. Fargate allows 2s to 120s."""
    start_timeout: Duration = 60
    """For its first receive."""
    sidecars: dict[Name, Container] = Field(default_factory=dict)
    """The task's other containers."""

    @model_validator(mode="after")
    def _containers_can_start(self) -> Self:
        if MAIN_CONTAINER in self.sidecars:
            raise FieldError(("sidecars", MAIN_CONTAINER), "is the name of the main container. Choose another")
        if not any(container.essential for container in self.containers.values()):
            raise FieldError(("essential",), "is false for every container, but ECS needs one. Remove it")
        for name in self.containers:
            self._check_dependencies(name)
        try:
            graphlib.TopologicalSorter({name: it.depends_on for name, it in self.containers.items()}).prepare()
        except graphlib.CycleError as cycle:
            circle = " -> ".join(cycle.args[1])
            raise FieldError(("sidecars",), f"depend on each other in a circle ({circle}). Break it") from None
        return self

    def _check_dependencies(self, name: str) -> None:
        path = ("depends_on",) if name == MAIN_CONTAINER else ("sidecars", name, "depends_on")
        for other, condition in self.containers[name].depends_on.items():
            needed = self.containers.get(other)
            if needed is None:
                raise FieldError(path, f"names {other!r}, which is not a container. {suggest(other, self.containers)}")
            if condition in ("COMPLETE", "SUCCESS") and needed.essential:
                raise FieldError(path, f"waits for {other} to exit, which would end the task. Set `essential: false`")
            if condition == "HEALTHY" and needed.health_check is None:
                raise FieldError(path, f"waits for {other} to be healthy. Give it a `health_check` command")

    @property
    def containers(self) -> dict[str, Container]:
        return {MAIN_CONTAINER: self, **self.sidecars}

    @property
    def checked_containers(self) -> dict[str, Container]:
        """Those that decide the task's health."""
        return {name: each for name, each in self.containers.items() if each.essential and each.health_check}

    @property
    def is_health_checked(self) -> bool:
        return bool((self.health_check or self.sidecars) and self.checked_containers)

    @property
    def needs_docker(self) -> bool:
        return self.has_image or bool(self.sidecars)
