"""Turns a container's settings into what the Docker API takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.types import Healthcheck, LogConfig, Mount

from spotdrill.containers.engine import Engine
from spotdrill.containers.images import Image
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker.ecs_service import Network
from spotdrill.runtime.docker.shared_files import shared_mount
from spotdrill.spec.docker import Build, Volume
from spotdrill.spec.variables import expand
from spotdrill.spec.worker import Container, Worker

_NANO = 10**9
_MOUNTED_FOLDER = "/testbed"
# An image that Compose built carries these, and Compose would then stop our containers as its own.
_NOT_COMPOSE = {"com.docker.compose.project": "", "com.docker.compose.service": ""}


def with_default_build(spec: Container, folder: Path) -> Container:
    """A bare `command` runs in the image of the Dockerfile beside the testbed file, if there is one."""
    if spec.has_image or not (folder / "Dockerfile").is_file():
        return spec
    return spec.model_copy(update={"build": Build()})


@dataclass(frozen=True, slots=True)
class Definitions:
    engine: Engine
    folder: Path
    labels: dict[str, str]
    cores: int
    network: Network
    scratch: Path | None

    def bare(
        self, image: Image, joins: str | None = None, names: Mapping[str, Any] | None = None, **host_settings: Any
    ) -> dict[str, Any]:
        """`joins` is a container whose address it shares. `names` are a task's settings for finding other hosts."""
        place: dict[str, Any] = (
            {"network_mode": f"container:{joins}"}
            if joins
            else {"network_mode": self.network.name, "dns": self.network.dns} | dict(names or {})
        )
        return {
            "image": image["Id"],
            "labels": self.labels | _NOT_COMPOSE,
            "healthcheck": Healthcheck(test=["NONE"]),
            "use_config_proxy": False,  # or calls to the gateway would go to the user's proxy
            "host_config": self.engine.api.create_host_config(
                log_config=LogConfig(type="none"), **place, **host_settings
            ),
        }

    def like(self, spec: Container, image: Image, task: str, **host_settings: Any) -> dict[str, Any]:
        """A container that sees the same files. `task` names the volumes that its containers share."""
        mounts = [self._mount(volume, task) for volume in spec.volumes]
        mounts.append(shared_mount(self.engine))
        if self.scratch:
            mounts.append(Mount(str(self.scratch), str(self.scratch), "bind"))
        if with_default_build(spec, self.folder).has_image:
            return self.bare(image, mounts=mounts, **host_settings)
        mounts.append(Mount(_MOUNTED_FOLDER, str(self.folder.resolve()), "bind", read_only=True))
        working_dir = f"{_MOUNTED_FOLDER}/{spec.cwd if isinstance(spec, Worker) else ''}"
        return self.bare(image, mounts=mounts, **host_settings) | {"working_dir": working_dir}

    def of(
        self, spec: Container, image: Image, task: str, joins: str | None, names: Mapping[str, Any]
    ) -> dict[str, Any]:
        """All but its command and environment."""
        memory = spec.memory_limit and spec.memory_limit << 20
        cpu = spec.cpu_limit and min(max(spec.cpu_limit * _NANO // 1024, _NANO // 100), self.cores * _NANO)
        limits = {"nano_cpus": cpu, "mem_limit": memory, "memswap_limit": memory}  # Fargate has no swap
        settings = self.like(spec, image, task, joins=joins, names=names, init=spec.init, **limits)
        if spec.health_check:
            settings["healthcheck"] = Healthcheck(test=["CMD", *spec.health_check], interval=_NANO // 2)
        return settings

    def _mount(self, volume: Volume, task: str) -> Mount:
        volume = volume.model_copy(update={"source": expand(volume.source, {})})
        if not volume.is_path:
            return Mount(volume.target, f"{task}-{volume.source}", read_only=volume.read_only, labels=self.labels)
        source = (self.folder / Path(volume.source).expanduser()).resolve()
        if not source.exists():
            raise TestbedError(f"{source} does not exist, so it cannot be mounted at {volume.target}. Check `volumes`")
        return Mount(volume.target, str(source), "bind", read_only=volume.read_only)
