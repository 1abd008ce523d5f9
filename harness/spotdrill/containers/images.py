"""Getting images: the team's own, and the two that spotdrill needs."""

import asyncio
import contextlib
import hashlib
import os
import re
import signal
from pathlib import Path
from typing import Any

from docker.errors import NotFound

from spotdrill.containers.engine import Engine
from spotdrill.containers.old_builds import REPOSITORY, clear_old_builds, note_build
from spotdrill.errors import TestbedError
from spotdrill.spec.docker import Build
from spotdrill.spec.variables import expand

# The Compose files state the same defaults.
DEFAULT_IMAGES = {
    "SPOTDRILL_BASE_IMAGE": "python:3.12-slim",
    "SPOTDRILL_LOCALSTACK_IMAGE": "localstack/localstack:4.14.0",
}
_LINES_OF_A_FAILURE = 20

Image = dict[str, Any]  # as `docker image inspect` prints it


async def own_image(engine: Engine, setting: str) -> Image:
    name = os.environ.get(setting) or DEFAULT_IMAGES[setting]
    return await fetch(engine, name, remedy=f"Set {setting} to an image that you can get")


async def fetch(
    engine: Engine, name: str, platform: str | None = None, remedy: str = "Check its name, or build it first"
) -> Image:
    """An image that is already here is used as it is."""
    image = await engine.call(_find, engine, name)
    if image is None or (platform and platform.split("/")[1] != image["Architecture"]):
        code, output = await docker_command("pull", "--quiet", *_option("--platform", platform), "--", name)
        if code:
            wanted = f"{name} for {platform}" if platform else name
            reason = output.strip().rpartition("\n")[2]
            raise TestbedError(f"The image {wanted} is not here and could not be pulled ({reason}). {remedy}")
        return await engine.call(_inspect, engine, name)
    return image


async def build(engine: Engine, settings: Build, folder: Path, platform: str | None = None) -> Image:
    """Through the command line, since the SDK has no BuildKit and many Dockerfiles need it."""
    context = (folder / settings.context).resolve()
    dockerfile = context / settings.dockerfile
    if not dockerfile.is_file():
        raise TestbedError(f"There is no {dockerfile} to build. Point `build` at the folder that has the Dockerfile")
    identity = hashlib.sha256(f"{context} {platform} {settings.model_dump_json()}".encode()).hexdigest()
    tag = f"{REPOSITORY}:{identity[:12]}"  # the same each time, so that builds do not pile up under new names
    before = await engine.call(_find, engine, tag)
    base_images = {key: it for key, it in os.environ.items() if it and re.fullmatch(r"SPOTDRILL_\w+_IMAGE", key)}
    code, output = await docker_command(
        *("build", "--force-rm", "--tag", tag, "--file", str(dockerfile)),
        *_option("--platform", platform),
        *_option("--target", settings.target),
        *_option("--network", os.environ.get("SPOTDRILL_BUILD_NETWORK")),
        *(f"--build-arg={key}={expand(value, {})}" for key, value in (base_images | settings.args).items()),
        str(context),
    )
    if code:
        ending = "\n".join(output.strip().splitlines()[-_LINES_OF_A_FAILURE:])
        raise TestbedError(f"Building {dockerfile} failed:\n{ending}")
    image = await engine.call(_inspect, engine, tag)
    await engine.call(note_build, engine.api, tag, image["Id"], before["Id"] if before else None)
    engine.start(engine.call(clear_old_builds, engine.api))
    return image


async def docker_command(*arguments: str) -> tuple[int, str]:
    """Its status and output. For pulls and builds, which can take minutes and so must end when cancelled."""
    try:
        process = await asyncio.create_subprocess_exec(
            "docker",
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise TestbedError("The `docker` command is not on PATH. Install it, with Compose v2") from None
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        if process.returncode is None:  # uvloop has not yet reaped it, so the id is still its own
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
    return await process.wait(), output.decode(errors="replace")


def _inspect(engine: Engine, name: str) -> Image:
    return engine.client.images.get(name).attrs


def _find(engine: Engine, name: str) -> Image | None:
    try:
        return _inspect(engine, name)
    except NotFound:
        return None


def _option(flag: str, value: str | None) -> tuple[str, ...]:
    return (f"{flag}={value}",) if value else ()
