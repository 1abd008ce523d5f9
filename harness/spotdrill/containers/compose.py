"""Compose projects that belong to one run."""

import json
import logging
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from testcontainers.compose import DockerCompose

from spotdrill.bundle import bundled
from spotdrill.containers.engine import Engine
from spotdrill.errors import TestbedError

ComposeModel = dict[str, Any]

# It logs each failure, which we report ourselves.
logging.getLogger("testcontainers.compose.compose").disabled = True


class _NamedCompose(DockerCompose):  # type: ignore[misc, unused-ignore]
    """Only the flag outranks a COMPOSE_PROJECT_NAME in the user's shell, under which two runs would collide."""

    @cached_property
    def compose_command_property(self) -> list[str]:
        name = Path(self.context).name
        return ["docker", "compose", "--project-name", name, "--file", "compose.json"]


class Project:
    """It needs no `down`: all its parts carry the run's label."""

    def __init__(self, engine: Engine, purpose: str) -> None:
        self.name = f"spotdrill-{engine.owner.id}-{purpose}"
        self.label = f"com.docker.compose.project={self.name}"
        self._engine = engine

    async def up(self, model: ComposeModel, wait: bool = False) -> None:
        """`wait` is for health checks."""
        for section in ("services", "networks", "volumes"):
            for part in model.get(section, {}).values():
                if not part.get("external"):
                    part["labels"] = part.get("labels", {}) | self._engine.owner.labels
        await self._engine.call(self._up, model, wait)

    async def containers(self) -> dict[str, dict[str, Any]]:
        """By service, as `docker ps` lists them."""
        found = await self._engine.call(self._engine.api.containers, all=True, filters={"label": self.label})
        return {it["Labels"]["com.docker.compose.service"]: it for it in found}

    def _up(self, model: ComposeModel, wait: bool) -> None:
        _need_command()
        folder = self._engine.owner.folder / self.name
        folder.mkdir()
        (folder / "compose.json").write_text(json.dumps(model))
        try:
            _NamedCompose(folder, wait=wait).start()
        except subprocess.CalledProcessError as error:
            raise _failure(f"start {', '.join(model['services'])}", error) from None


def bundled_model(file: str) -> ComposeModel:
    model: ComposeModel = yaml.safe_load((bundled("compose") / file).read_text())
    return model


def resolved_model(file: Path, services: tuple[str, ...]) -> ComposeModel:
    """A team's file as Compose itself reads it: those services and what they depend on, all in the long form."""
    _need_command()
    command = ["docker", "compose", "--file", str(file), "config", "--format", "json", "--", *services]
    try:
        model: ComposeModel = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    except subprocess.CalledProcessError as error:
        raise _failure(f"read {file}", error) from None
    return model


def _need_command() -> None:
    if shutil.which("docker") is None:
        raise TestbedError("The `docker` command is not on PATH. Install it, with Compose v2")


def _failure(attempt: str, error: subprocess.CalledProcessError) -> TestbedError:
    output = error.stderr.decode(errors="replace").strip()
    if "docker --help" in output:
        return TestbedError("`docker compose` is missing. Install Compose v2")
    return TestbedError(f"Compose could not {attempt}: {output.splitlines()[-1] if output else error}")
