"""Compose projects that belong to one run."""

import json
import logging
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml
from testcontainers.compose import DockerCompose

from spotdrill.bundle import bundled
from spotdrill.containers.engine import Engine
from spotdrill.containers.images import docker_command
from spotdrill.errors import TestbedError

T = TypeVar("T")
ComposeModel = dict[str, Any]

# Compose locks the run's folder. If it outlives the run, what it goes on to make is still swept afterwards.
_LOCK_FOLDER = """
import fcntl, os, sys
fcntl.flock(lock := os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_SH)
os.set_inheritable(lock, True)
os.execvp(sys.argv[2], sys.argv[2:])
"""
logging.getLogger("testcontainers").addHandler(logging.NullHandler())  # or it prints a failure that is reported anyway


class _NamedCompose(DockerCompose):  # type: ignore[misc, unused-ignore]
    """Only the flag outranks a COMPOSE_PROJECT_NAME in the user's shell, under which two runs would collide."""

    @cached_property
    def compose_command_property(self) -> list[str]:
        folder = Path(self.context)
        with_lock = [sys.executable, "-I", "-S", "-c", _LOCK_FOLDER, str(folder.parent)]
        return [*with_lock, "docker", "compose", "--project-name", folder.name, "--file", "compose.json"]


class Project:
    """It needs no `down`: all its parts carry the run's label."""

    def __init__(self, engine: Engine, purpose: str) -> None:
        self.name = f"spotdrill-{engine.owner.id}-{purpose}"
        self.label = f"com.docker.compose.project={self.name}"
        self._engine = engine

    async def up(self, model: ComposeModel) -> None:
        """Returns once the containers have started, healthy or not."""
        for section in ("services", "networks", "volumes"):
            for part in model.get(section, {}).values():
                if not part.get("external"):
                    part["labels"] = part.get("labels", {}) | self._engine.owner.labels
        folder = self._engine.owner.folder / self.name
        folder.mkdir()
        (folder / "compose.json").write_text(json.dumps(model))
        await _run(self._engine, f"start {', '.join(model['services'])}", _NamedCompose(folder, wait=False).start)

    async def containers(self) -> dict[str, dict[str, Any]]:
        """By service, as `docker ps` lists them."""
        found = await self._engine.call(self._engine.api.containers, all=True, filters={"label": self.label})
        return {it["Labels"]["com.docker.compose.service"]: it for it in found}


def bundled_model(file: str) -> ComposeModel:
    model: ComposeModel = yaml.safe_load((bundled("compose") / file).read_text())
    return model


async def resolved_model(engine: Engine, file: Path, services: tuple[str, ...]) -> ComposeModel:
    """A team's file as Compose itself reads it: those services and what they depend on, all in the long form."""
    command = ["docker", "compose", "--file", str(file), "config", "--format", "json", "--", *services]
    listing = await _run(engine, f"read {file}", lambda: subprocess.run(command, capture_output=True, check=True))
    model: ComposeModel = json.loads(listing.stdout)
    return model


async def need_compose() -> None:
    code, _ = await docker_command("compose", "version")
    if code:
        raise TestbedError("`docker compose` is missing. Install Compose v2")


async def _run(engine: Engine, attempt: str, command: Callable[[], T]) -> T:
    try:
        return await engine.call(command)
    except TestbedError:
        await need_compose()
        raise
    except subprocess.CalledProcessError as error:
        await need_compose()
        reason = error.stderr.decode(errors="replace").strip().rpartition("\n")[2] or error
        raise TestbedError(f"Compose could not {attempt}: {reason}") from None
