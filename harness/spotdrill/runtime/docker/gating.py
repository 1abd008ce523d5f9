"""Makes a container wait for its tracer, and tells which images cannot be on the clock."""

from collections.abc import Sequence
from typing import Any

from docker.errors import NotFound
from docker.types import Mount

from spotdrill.containers.engine import Engine
from spotdrill.containers.images import Image
from spotdrill.containers.leftovers import remove_container
from spotdrill.tracer.messages import GATE, GATE_FOLDER

# A process on the clock cannot gain privileges, which is all that these are for.
_WAYS_TO_ROOT = ("/usr/bin/sudo", "/usr/bin/doas")


def gate_volume(engine: Engine) -> str:
    return f"spotdrill-{engine.owner.id}-gate"


def gate_mount(engine: Engine, read_only: bool = True) -> Mount:
    return Mount(GATE_FOLDER, gate_volume(engine), read_only=read_only, no_copy=True, labels=engine.owner.labels)


def gated(engine: Engine, settings: dict[str, Any], image: Image) -> dict[str, Any]:
    """`settings` are the arguments of the SDK's `create_container`."""
    words = full_command(settings["entrypoint"], settings["command"], image["Config"])
    host_config = settings["host_config"] | {"Mounts": [*settings["host_config"]["Mounts"], gate_mount(engine)]}
    # With no words at all, Docker says so.
    return settings | {"entrypoint": list(GATE), "command": words, "host_config": host_config} if words else settings


def full_command(entry_point: Sequence[str] | None, command: Sequence[str] | None, image: dict[str, Any]) -> list[str]:
    """By Docker's rules: a new entry point drops the image's command, and an empty one only clears the image's."""
    if not entry_point:
        command = command or image.get("Cmd")
    words = list(image.get("Entrypoint") or () if entry_point is None else entry_point)
    return [*(() if words == [""] else words), *(command or ())]


async def obstacle_in(engine: Engine, image: Image, user: str | None, base: Image) -> str:
    """`user` replaces the image's own. The tracer runs in `base`."""
    name, native = next(iter(image.get("RepoTags") or ()), image["Id"]), base["Architecture"]
    if image["Architecture"] != native:
        return f"the image {name} is for {image['Architecture']}, and emulation cannot be traced. Build it for {native}"
    is_root = (user or image["Config"].get("User") or "root").partition(":")[0] in ("root", "0")
    if not is_root and (program := await engine.call(_way_to_root, engine, image)):
        return f"the image {name} has {program}, which does not work under a tracer. Remove it, or run as root"
    return ""


def _way_to_root(engine: Engine, image: Image) -> str:
    api = engine.api
    container = api.create_container(image["Id"], entrypoint=["never-started"], labels=engine.owner.labels)["Id"]
    try:
        for path in _WAYS_TO_ROOT:
            try:
                list(api.get_archive(container, path)[0])
            except NotFound:
                continue
            return path
        return ""
    finally:
        remove_container(api, container)
