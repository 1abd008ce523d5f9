"""Runs dependencies as containers: those of the team's Compose file, and those that have an image."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spotdrill.containers.compose import ComposeModel, Project
from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_labelled
from spotdrill.errors import TestbedError
from spotdrill.runtime.contract import Server
from spotdrill.runtime.docker import dependencies
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.dependencies import ports_of
from spotdrill.runtime.docker.ecs_service import EcsService, Network
from spotdrill.runtime.docker.traced_services import services_on_clock
from spotdrill.runtime.server_output import ServerOutput
from spotdrill.runtime.servers import postgres
from spotdrill.runtime.servers.presets import PRESETS
from spotdrill.runtime.tracing import Tracing
from spotdrill.spec.dependencies import PORT, Dependency
from spotdrill.spec.testbed import Testbed
from spotdrill.spec.variables import expand
from spotdrill.spec.worker import Container
from spotdrill.tracer.messages import FRONT_PORTS

_POSTGRES_IMAGE = re.compile(r"postgres|postgis|pgvector|timescale")
_ANY_PORT = 7000  # for a command that takes ${port}, in an image that exposes none


@dataclass
class ContainerServers:
    """One scenario's."""

    engine: Engine
    catalogue: Catalogue
    ecs: EcsService
    network: Network
    project: Project
    testbed: Testbed
    tasks_in_containers: bool

    def __post_init__(self) -> None:
        self.containers: list[str] = []
        self.names: list[str] = []  # the host names that lead a task's container to them by way of the harness

    @asynccontextmanager
    async def started(self, scratch: Path, tracing: Tracing | None, why_not: str) -> AsyncIterator[list[Server]]:
        engine, model = self.engine, await self._model(scratch)
        async with AsyncExitStack() as cleanup:
            cleanup.push_async_callback(engine.call, remove_labelled, engine.api, self.project.label)
            async with services_on_clock(engine, self.catalogue, tracing, self.project, model) as gated:
                running = await dependencies.start(engine, self.ecs, self.project, gated, self.network)
            self.containers += (container["Id"] for container in running.values())
            claims = Counter(port for container in running.values() for port in ports_of(container))
            servers = []
            for name, container in running.items():
                if ports := await self._reach(name, container, cleanup):
                    is_own = all(claims[port] == 1 and port not in FRONT_PORTS for port in ports)
                    aliases = self._aliases(model["services"][name], ports, is_own and not ports_of(container, "udp"))
                    reason = (
                        why_not if not tracing else "" if f"/{name}" in tracing.trees else "its image cannot be traced"
                    )
                    engine.start(self._follow(container["Id"], output := ServerOutput()))
                    servers.append(Server(name, ports, reason, output, aliases))
                    self.names += (name, *model["services"][name]["networks"]["default"]["aliases"]) if aliases else ()
            yield servers
            # Whatever the worker did while the testbed was broken says nothing about the worker.
            await dependencies.check(engine, self.project)

    async def _follow(self, container: str, output: ServerOutput) -> None:
        """Until the container is removed."""
        loop = asyncio.get_running_loop()

        def follow() -> None:
            for chunk in self.engine.api.logs(container, stream=True, follow=True):
                loop.call_soon_threadsafe(output.feed, chunk)

        await self.engine.watch(follow)

    async def _model(self, scratch: Path) -> ComposeModel:
        testbed, folder = self.testbed, Path(self.testbed.folder)
        model = await self.catalogue.dependencies(testbed.compose, folder) if testbed.compose else {"volumes": {}}
        services = dict(model.get("services", {}))
        for name, spec in testbed.dependencies.items():
            if name in services:
                raise TestbedError(f"{name} is in both `dependencies` and `compose`. Rename one")
            if spec.runs_in_container(self.tasks_in_containers):
                services[name] = await self._service(spec, scratch)
        return model | {"services": services}

    async def _service(self, spec: Dependency, scratch: Path) -> dict[str, Any]:
        preset = PRESETS.get(spec.server or "")
        name = spec.image or (preset.image if preset else "")
        image = await self.catalogue.image(Container(image=name), Path(), None)
        exposed = [
            int(port.removesuffix("/tcp")) for port in image["Config"].get("ExposedPorts") or () if "tcp" in port
        ]
        port = spec.port or (preset.port if preset else min(exposed, default=_ANY_PORT))

        def filled(text: str) -> str:
            text = expand(text.replace(PORT, str(port)), {"python": "python3", "scratch": str(scratch)})
            return text.replace("$", "$$")  # or Compose would read it as a variable

        # The official image starts only with a password, or with this.
        needs_trust = spec.server == "postgres" or (
            _POSTGRES_IMAGE.search(name) and "POSTGRES_PASSWORD" not in spec.env
        )
        variables = ({"POSTGRES_HOST_AUTH_METHOD": "trust"} if needs_trust else {}) | spec.env
        service: dict[str, Any] = {"environment": {key: filled(value) for key, value in variables.items()}}
        if command := (preset.program, *preset.flags) if preset else spec.command:
            service["command"] = [*map(filled, command)]
        if spec.port or preset or PORT in spec.model_dump_json():
            service["expose"] = [f"{port}/tcp"]
        service = dependencies.private_service(service, image)
        if "${scratch}" in spec.model_dump_json():
            service["volumes"].append({"type": "bind", "source": str(scratch), "target": str(scratch)})
        return service

    async def _reach(self, name: str, container: dict[str, Any], cleanup: AsyncExitStack) -> dict[int, int]:
        """A loopback port here for each of its own. Its main one comes first: the stated one, or one that accepts."""
        spec, address = self.testbed.dependencies.get(name), dependencies.address_of(container, self.network)
        own = ports_of(container)
        accepting = [port for port in own if await self.ecs.reaches(address, port)]
        if spec and not own:
            raise TestbedError(f"The image of the dependency {name} exposes no port. Give it `port`")
        ports = {}
        for port in sorted(own, key=lambda port: (port != (spec and spec.port), port not in accepting)):
            ports[port] = await cleanup.enter_async_context(self.ecs.reaching(address, port))
        if spec and (spec.server == "postgres" or _POSTGRES_IMAGE.search(spec.image or "")):
            deadline = time.monotonic() + spec.start_timeout
            while not await postgres.has_started(next(iter(ports.values()))) and time.monotonic() < deadline:
                await dependencies.check(self.engine, self.project)
                await asyncio.sleep(0.05)
        return ports

    def _aliases(self, service: dict[str, Any], ports: dict[int, int], is_unmistakable: bool) -> dict[int, int]:
        """Tasks are told apart by address and dependencies by port, so a port that two have cannot stand for either."""
        published = {} if self.tasks_in_containers else service[dependencies.PUBLISHED]
        by_name = {port: port for port in ports if is_unmistakable}
        return by_name | {int(outer): inner for outer, inner in published.items() if inner in ports}
