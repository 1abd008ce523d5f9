"""Puts the services of a team's Compose file on the scenario's clock."""

import asyncio
import copy
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from spotdrill.containers.compose import ComposeModel, Project
from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_container
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.gating import full_command, gate_volume
from spotdrill.runtime.tracing import Tracing
from spotdrill.tracer.messages import GATE, GATE_FOLDER

_POLL_SECONDS = 0.05


@asynccontextmanager
async def services_on_clock(
    engine: Engine, catalogue: Catalogue, tracing: Tracing | None, project: Project, model: ComposeModel
) -> AsyncIterator[ComposeModel]:
    """Yields the model to start. Each service is let in as it starts, since Compose may wait for it to start the next.

    One whose image cannot be traced stays off the clock, which matters only once a task talks to it.
    """
    if tracing is None:
        yield model
        return
    model, volume, waiting = copy.deepcopy(model), gate_volume(engine), set()
    model["volumes"][volume] = {"name": volume, "external": True}
    for name, service in model["services"].items():
        image = await engine.call(engine.api.inspect_image, service["image"])
        if not await catalogue.obstacle(image, service.get("user")) and (words := _words_of(service, image["Config"])):
            service |= {"entrypoint": list(GATE), "command": words}
            service["volumes"].append({"type": "volume", "source": volume, "target": GATE_FOLDER, "read_only": True})
            waiting.add(name)
    failures: list[TestbedError] = []
    adopter = engine.start(_adopt_all(engine, tracing, project, waiting, failures))
    try:
        yield model
        await adopter
    finally:
        adopter.cancel()
        if failures:  # they say more than that the service has exited
            raise failures[0]


def _words_of(service: dict[str, Any], image: dict[str, Any]) -> list[str]:
    """Compose would read a `$` in the image's words as a variable. The service's own are escaped already."""
    escaped = {key: [word.replace("$", "$$") for word in image.get(key) or ()] for key in ("Entrypoint", "Cmd")}
    return full_command(service.get("entrypoint"), service.get("command"), escaped)


async def _adopt_all(
    engine: Engine, tracing: Tracing, project: Project, waiting: set[str], failures: list[TestbedError]
) -> None:
    while waiting:
        for name, container in (await project.containers()).items():
            if name in waiting and container["State"] == "running":
                waiting.remove(name)
                try:
                    await _adopt(engine, tracing, f"/{name}", container["Id"])
                except TestbedError as error:
                    failures.append(error)
                    await engine.call(remove_container, engine.api, container["Id"])  # or Compose might wait for it
        await asyncio.sleep(_POLL_SECONDS if waiting else 0)


async def _adopt(engine: Engine, tracing: Tracing, tree: str, container: str) -> None:
    details = await engine.call(engine.api.inspect_container, container)
    addresses = [network["IPAddress"] for network in details["NetworkSettings"]["Networks"].values()]
    await tracing.adopt(tree, details["State"]["Pid"], addresses)
    exited = engine.start(engine.watch(lambda: engine.api.wait(container, timeout=None)))
    exited.add_done_callback(lambda _: tracing.release(tree))
