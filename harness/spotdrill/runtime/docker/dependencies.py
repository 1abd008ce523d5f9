"""The team's own Postgres or Redis. Each scenario gets a fresh copy, so none sees another's results."""

import asyncio
import copy
import os
import time
from pathlib import Path
from typing import Any

from spotdrill.containers import images
from spotdrill.containers.compose import ComposeModel, Project, resolved_model
from spotdrill.containers.engine import Engine
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker.ecs_service import EcsService, Network
from spotdrill.spec.docker import Build, ComposeFile

# Each would collide with another copy, publish a port, or lead off the workers' network.
_DROPPED = (
    "build", "container_name", "deploy", "external_links", "mac_address", "network_mode",
    "ports", "profiles", "pull_policy", "restart", "scale",
)  # fmt: skip
_START_SECONDS = 120
PUBLISHED = "x-published"  # the ports that the team's own copy has on their machine. Compose ignores such a key
# A usual interval of 10s would be waited out in every scenario.
_QUICK_HEALTH_CHECK = {"interval": "1s", "retries": _START_SECONDS, "start_period": "1ms"}


async def private_model(engine: Engine, settings: ComposeFile, folder: Path) -> ComposeModel:
    """The team's services, with their images in hand and every tie to the team's own running copy cut."""
    file = (folder / settings.file).resolve()
    if not file.is_file():
        raise TestbedError(f"There is no {file}. Point `compose` at your Compose file")
    model = await resolved_model(engine, file, settings.services)
    services = model.get("services") or {}
    if not services:
        raise TestbedError(f"{file} has no service to start. Name some in `compose.services`")
    found = await asyncio.gather(*(_image(engine, service) for service in services.values()))
    return {
        "services": {name: private_service(services[name], image) for name, image in zip(services, found, strict=True)},
        "volumes": {name: {} for name in model.get("volumes", {})},
        **{key: _unnamed(model[key]) for key in ("configs", "secrets") if key in model},
    }


async def start(
    engine: Engine, ecs: EcsService, project: Project, model: ComposeModel, network: Network
) -> dict[str, dict[str, Any]]:
    """Returns their containers, by name, once they are ready."""
    model = copy.deepcopy(model) | {"networks": {"default": {"name": network.name, "external": True}}}
    if network.dns:
        for service in model["services"].values():
            service["dns"] = network.dns
    try:
        await project.up(model)
    except TestbedError:
        await check(engine, project)  # a service's own last words say more than Compose does
        raise
    deadline = time.monotonic() + _START_SECONDS
    while True:
        running = await check(engine, project)
        late = [name for name, container in running.items() if not await _is_ready(ecs, container, network)]
        if not late:
            return running
        if time.monotonic() > deadline:
            raise TestbedError(
                f"The service {late[0]} was not healthy and listening within {_START_SECONDS}s. "
                "If the worker does not need it, list those that it does in `compose.services`"
            )
        await asyncio.sleep(0.1)


async def check(engine: Engine, project: Project) -> dict[str, dict[str, Any]]:
    """Raises TestbedError if a service has failed. Returns those that run, which a finished migration does not."""
    containers = await project.containers()
    for name, container in containers.items():
        if "(unhealthy)" in container["Status"] or (container["State"] == "exited" and not _succeeded(container)):
            output = await engine.call(engine.api.logs, container["Id"], tail=10)
            ending = output.decode(errors="replace").strip()
            raise TestbedError(f"The service {name} failed: {container['Status']}. Its last output:\n{ending}")
    running = {name: container for name, container in containers.items() if container["State"] == "running"}
    for container in running.values():  # on a closed network, the listing gives no ports
        details = await engine.call(engine.api.inspect_container, container["Id"])
        container["Ports"] = list(details["Config"].get("ExposedPorts") or ())
    return running


def ports_of(container: dict[str, Any], protocol: str = "tcp") -> list[int]:
    return sorted(int(port.partition("/")[0]) for port in container["Ports"] if port.endswith(f"/{protocol}"))


async def _is_ready(ecs: EcsService, container: dict[str, Any], network: Network) -> bool:
    """Many files have no health check, and `pg_isready` passes while Postgres is still being set up."""
    if "health: starting" in container["Status"]:
        return False
    address = address_of(container, network)
    ports = ports_of(container)
    return not ports or any(await asyncio.gather(*(ecs.reaches(address, port) for port in ports)))


def address_of(container: dict[str, Any], network: Network) -> str:
    return str(container["NetworkSettings"]["Networks"][network.name]["IPAddress"])


def _succeeded(container: dict[str, Any]) -> bool:
    return str(container["Status"]).startswith("Exited (0)")


async def _image(engine: Engine, service: dict[str, Any]) -> images.Image:
    if "build" not in service:
        return await images.fetch(engine, service["image"], service.get("platform"))
    stated = {key: it for key, it in service["build"].items() if key in Build.model_fields}
    stated["args"] = {key: it for key, it in stated.get("args", {}).items() if it is not None}
    return await images.build(engine, Build(**stated), Path(), service.get("platform"))


def private_service(service: dict[str, Any], image: images.Image) -> dict[str, Any]:
    networks = (service.get("networks") or {}).values()
    aliases = [alias for network in networks for alias in (network or {}).get("aliases", ())]
    aliases += [service[key] for key in ("container_name", "hostname") if key in service]
    result = {key: value for key, value in service.items() if key not in _DROPPED}
    result |= {"image": image["Id"], "networks": {"default": {"aliases": aliases}}}
    published = [f"{port['target']}/{port.get('protocol', 'tcp')}" for port in service.get("ports", ())]
    result["expose"] = sorted({*service.get("expose", ()), *published})
    fixed = (port for port in service.get("ports", ()) if str(port.get("published")).isdecimal())
    result[PUBLISHED] = {str(port["published"]): port["target"] for port in fixed}
    result["volumes"] = [_private_mount(mount, image) for mount in service.get("volumes", ())]
    if service.get("healthcheck") or image["Config"].get("Healthcheck"):
        result["healthcheck"] = service.get("healthcheck", {}) | _QUICK_HEALTH_CHECK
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
