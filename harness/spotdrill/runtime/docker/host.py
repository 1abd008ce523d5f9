"""The Docker runtime's share for one scenario."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from docker.types import Mount

from spotdrill.clock import Clock
from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_container, remove_labelled
from spotdrill.load.plan import Plan
from spotdrill.runtime.contract import Address, Finished, Launch, Serve, Server
from spotdrill.runtime.docker import shared_files
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.commands import Commands
from spotdrill.runtime.docker.container import TaskContainer, address_in
from spotdrill.runtime.docker.definition import Definitions
from spotdrill.runtime.docker.ecs_service import EcsService, Network
from spotdrill.runtime.docker.gating import gated
from spotdrill.runtime.docker.output import whole_lines
from spotdrill.runtime.docker.task import DockerTask
from spotdrill.runtime.tracing import Tracing
from spotdrill.tracer.messages import FRONT_PORTS

_SCENARIO_LABEL = "spotdrill.scenario"


class DockerHost:
    def __init__(
        self,
        engine: Engine,
        catalogue: Catalogue,
        ecs: EcsService,
        plan: Plan,
        name: str,
        network: Network,
        cores: int,
        clock: Clock,
        scratch: Path,
    ) -> None:
        self.tracing: Tracing | None = None
        self.untraced_because = ""
        self.dependencies: list[str] = []  # their containers
        self.servers: list[Server] = []
        self.names: list[str] = []  # of dependencies that tasks reach through the harness
        self.scratch = scratch
        self._engine = engine
        self._catalogue = catalogue
        self._ecs = ecs
        self._clock = clock
        self._testbed = plan.testbed
        self._folder = Path(plan.testbed.folder)
        self._name = name
        self._network = network
        labels = engine.owner.labels | {_SCENARIO_LABEL: name}
        # Only if it is used, since an engine on another machine cannot mount it.
        shared = scratch if "${scratch}" in plan.testbed.model_dump_json() else None
        self._definitions = Definitions(engine, self._folder, labels, cores, network, shared)
        self._tickets: dict[int, int] = {}  # by port
        self._launches: list[asyncio.Task[DockerTask]] = []
        self._commands: Commands | None = None

    async def share(self, files: Mapping[str, bytes]) -> str:
        await self._catalogue.share(files)
        return shared_files.FOLDER

    async def expose(self, port: int, serve: Serve) -> Address:
        self._tickets[port] = await self._ecs.expose(port, self._network)
        return Address(self._network.ecs_address, port)

    async def launch(self, launch: Launch) -> DockerTask:
        self._launches.append(self._engine.start(self._launch(launch, f"{self._name}-{len(self._launches) + 1}")))
        return await self._launches[-1]

    async def run(self, command: Sequence[str], environment: Mapping[str, str], limit: float) -> Finished:
        if self._commands is None:
            service = self._testbed.services[self._testbed.main_service]
            image = await self._catalogue.image(service, self._folder, service.platform)
            worker = self._definitions.like(service, image, self._name)
            self._commands = Commands(self._engine, worker, self.dependencies)
        return await self._commands.run(_in_container(command), environment, limit)

    async def close(self) -> None:
        for launch in self._launches:
            launch.cancel()
        launched = await asyncio.gather(*self._launches, return_exceptions=True)
        tasks = [it for it in launched if isinstance(it, DockerTask)]
        await asyncio.gather(*(task.kill() for task in tasks))
        await asyncio.gather(*(task.exited for task in tasks), return_exceptions=True)
        for ticket in self._tickets.values():
            self._ecs.withdraw(ticket)
        await self._engine.call(remove_labelled, self._engine.api, f"{_SCENARIO_LABEL}={self._name}")

    async def _launch(self, launch: Launch, name: str) -> DockerTask:
        service, task = launch.service, DockerTask(self._engine, launch, self._clock)
        front, routes = (
            self._network.ecs_address,
            dict.fromkeys(FRONT_PORTS, launch.gateway.port) | dict(launch.aliases),
        )
        await self._ecs.open_front(self._network, routes)
        names = {"extra_hosts": dict.fromkeys(self.names, front)}
        name_servers = await self._name_servers()
        holder = await self._hold_network(name, names, routes) if service.sidecars else None

        async def start_container(key: str) -> TaskContainer:
            spec = service.containers[key]
            image = await self._catalogue.image(spec, self._folder, service.platform)
            settings: dict[str, Any] = self._definitions.of(spec, image, name, holder, names) | {
                "name": f"{name}-{key}",
                "entrypoint": spec.entry_point and _in_container([launch.expand(it) for it in spec.entry_point]),
                "command": spec.command and _in_container([launch.expand(it) for it in spec.command]),
                "environment": launch.environment({**spec.env, **spec.secrets}),
            }
            settings["host_config"]["Mounts"] += name_servers
            if self.tracing:
                settings = gated(self._engine, settings, image)
            on_output = whole_lines(launch.on_output, key) if holder else launch.on_output
            container = await TaskContainer.start(self._engine, settings, on_output)
            if not holder:
                self._ecs.route(container.address, routes)
            else:
                container.exited.add_done_callback(lambda _: on_output(b""))
            if self.tracing:
                await container.put_on_clock(
                    self.tracing, f"{launch.task}/{key}" if holder else launch.task, (front, launch.gateway.port)
                )
            return container

        await task.start(start_container)
        self._engine.start(self._release(task, self._tickets.get(launch.gateway.port), holder))
        return task

    async def _name_servers(self) -> list[Mount]:
        """Docker's knows the containers. On a closed network it passes no other name on, so the relay's comes next."""
        if not self._network.is_closed:
            return []
        file = f"resolv.{(front := self._network.ecs_address)}.conf"
        folder = await self._catalogue.share({file: f"nameserver 127.0.0.11\nnameserver {front}\n".encode()})
        return [Mount("/etc/resolv.conf", f"{folder}/{file}", "bind", read_only=True)]

    async def _hold_network(self, task: str, names: Mapping[str, Any], routes: Mapping[int, int]) -> str:
        """The containers of a task share one address, which must outlive each of them. ECS does the same."""
        settings = self._definitions.bare(await self._catalogue.base_image(), names=names)
        api = self._engine.api
        created = await self._engine.call(
            api.create_container, **settings, name=f"{task}.network", entrypoint=["sleep", "infinity"]
        )
        await self._engine.call(api.start, created["Id"])
        self._ecs.route(address_in(await self._engine.call(api.inspect_container, created["Id"])), routes)
        return str(created["Id"])

    async def _release(self, task: DockerTask, ticket: int | None, holder: str | None) -> None:
        await asyncio.wait([task.exited])
        if ticket is not None:
            self._ecs.withdraw(ticket)
        if holder:
            await self._engine.call(remove_container, self._engine.api, holder)


def _in_container(words: Sequence[str]) -> list[str]:
    """`${python}` names this machine's interpreter, which no image has."""
    return ["python3" if word == sys.executable else word for word in words]
