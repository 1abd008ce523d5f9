"""The team's own Postgres or Redis. Each scenario gets a fresh copy, so none sees another's results."""

import asyncio
import copy
import os
from pathlib import Path
from typing import Any

from spotdrill.containers import images
from spotdrill.containers.compose import ComposeModel, Project, resolved_model
from spotdrill.containers.engine import Engine
from spotdrill.errors import TestbedError
from spotdrill.spec.docker import Build, Dependencies

# Each would collide with another copy, publish a port, or lead off the workers' network.
_DROPPED = (
    "build", "container_name", "deploy", "external_links", "mac_address", "network_mode",
    "ports", "profiles", "pull_policy", "restart", "scale",
)  # fmt: skip
_HEALTH_INTERVAL = "500ms"
_START_PERIOD = "2m"


async def private_model(engine: Engine, settings: Dependencies, folder: Path) -> ComposeModel:
    """The team's services, with their images in hand and every tie to the team's own running copy cut."""
    file = (folder / settings.file).resolve()
    if not file.is_file():
        raise TestbedError(f"There is no {file}. Point `compose` at your Compose file")
    model = await engine.call(resolved_model, file, settings.services)
    services = model.get("services") or {}
    if not services:
        raise TestbedError(f"{file} has no service to start. Name some in `compose.services`")
    found = await asyncio.gather(*(_image(engine, service) for service in services.values()))
    return {
        "services": {name: _private(it, image) for (name, it), image in zip(services.items(), found, strict=True)},
        "volumes": {name: {} for name in model.get("volumes", {})},
        **{key: _unnamed(model[key]) for key in ("configs", "secrets") if key in model},
    }


async def start(engine: Engine, project: Project, model: ComposeModel, network: str) -> list[str]:
    """Returns their containers once they are healthy."""
    try:
        networks = {"default": {"name": network, "external": True}}
        await project.up(copy.deepcopy(model) | {"networks": networks}, wait=True)
    except TestbedError as error:
        for name, container in (await project.containers()).items():
            if "unhealthy" in container["Status"] or (container["State"] == "exited" and not _succeeded(container)):
                output = await engine.call(engine.api.logs, container["Id"], tail=10)
                ending = output.decode(errors="replace").strip()
                raise TestbedError(f"The service {name} did not start ({container['Status']}):\n{ending}") from None
        # `up --wait` also fails when a service that nothing waits for, such as a migration, ends well.
        if "exited (0)" not in str(error):
            raise
        await _until_healthy(project)
    return [it["Id"] for it in (await project.containers()).values() if it["State"] == "running"]


async def check(project: Project) -> None:
    for name, container in (await project.containers()).items():
        if container["State"] != "running" and not _succeeded(container):
            raise TestbedError(f"The service {name} stopped during the scenario: {container['Status']}")


async def _until_healthy(project: Project) -> None:
    while any("health: starting" in it["Status"] for it in (await project.containers()).values()):
        await asyncio.sleep(0.1)


def _succeeded(container: dict[str, Any]) -> bool:
    return str(container["Status"]).startswith("Exited (0)")


async def _image(engine: Engine, service: dict[str, Any]) -> images.Image:
    if "build" not in service:
        return await images.fetch(engine, service["image"], service.get("platform"))
    stated = {key: it for key, it in service["build"].items() if key in Build.model_fields}
    stated["args"] = {key: it for key, it in stated.get("args", {}).items() if it is not None}
    return await images.build(engine, Build(**stated), Path(), service.get("platform"))


def _private(service: dict[str, Any], image: images.Image) -> dict[str, Any]:
    networks = (service.get("networks") or {}).values()
    aliases = [alias for network in networks for alias in (network or {}).get("aliases", ())]
    aliases += [service[key] for key in ("container_name", "hostname") if key in service]
    result = {key: value for key, value in service.items() if key not in _DROPPED}
    result |= {"image": image["Id"], "networks": {"default": {"aliases": aliases}}}
    result["volumes"] = [_private_mount(mount, image) for mount in service.get("volumes", ())]
    if service.get("healthcheck") or image["Config"].get("Healthcheck"):
        # A usual interval of 10s would be waited out in every scenario.
        quick = {"interval": _HEALTH_INTERVAL, "start_period": _START_PERIOD}
        result["healthcheck"] = service.get("healthcheck", {}) | quick
    return result


def _private_mount(mount: dict[str, Any], image: images.Image) -> dict[str, Any]:
    """A data folder becomes an empty volume, and any other path read-only, so the team's own data is safe."""
    if mount["type"] != "bind":
        return mount
    target = Path(mount["target"])
    holds_data = any(
        target.is_relative_to(it) or Path(it).is_relative_to(target) for it in image["Config"].get("Volumes") or ()
    )
    is_data_folder = holds_data and not mount.get("read_only") and not os.path.isfile(mount["source"])
    if is_data_folder or not os.path.exists(mount["source"]):
        return {"type": "volume", "target": mount["target"]}
    return mount | {"read_only": True}


def _unnamed(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: {key: it for key, it in part.items() if key != "name"} for name, part in parts.items()}
