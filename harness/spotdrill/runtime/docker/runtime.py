"""Gives each scenario a network, its own copy of the team's dependencies, and a host for its tasks."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from spotdrill.clock import Clock
from spotdrill.containers.compose import Project
from spotdrill.containers.engine import Engine
from spotdrill.load.plan import Plan
from spotdrill.runtime.contract import Server
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.ecs_service import EcsService, Network
from spotdrill.runtime.docker.helper import Helper
from spotdrill.runtime.docker.host import DockerHost
from spotdrill.runtime.docker.servers import ContainerServers
from spotdrill.runtime.servers.processes import ProcessServers
from spotdrill.runtime.tracing import Tracing
from spotdrill.scratch import scratch_folder

# By default an engine has addresses for only 31 networks, and other runs need some.
_MAX_PRIVATE_NETWORKS = 6
_APART = "one tracer cannot reach both this machine's processes and the engine's. Run all of them one way"


class DockerRuntime:
    name = "docker"
    limits: tuple[str, ...] = ()

    def __init__(self, engine: Engine, processes: ProcessServers | None = None) -> None:
        """`processes` is given where tasks or dependencies run on this machine too."""
        self._engine, self._processes = engine, processes
        self._catalogue = Catalogue(engine)
        self._ecs = engine.start(EcsService.start(engine))
        self._helper = engine.start(Helper.start(engine, self._catalogue, with_processes=processes is not None))
        self._info = engine.start(engine.call(engine.api.info))
        self._numbers = itertools.count(1)
        self._private_networks = asyncio.Semaphore(_MAX_PRIVATE_NETWORKS)

    @asynccontextmanager
    async def host(self, plan: Plan, clock: Clock) -> AsyncIterator[DockerHost]:
        engine, testbed, number = self._engine, plan.testbed, next(self._numbers)
        images = await self._catalogue.prepare(plan)
        ecs, cores = await asyncio.shield(self._ecs), (await asyncio.shield(self._info))["NCPU"]
        helper = await asyncio.shield(self._helper)
        async with AsyncExitStack() as stack:
            network = ecs.network
            if testbed.needs_containers(tasks_do=True) or testbed.network == "open":
                network = await stack.enter_async_context(self._network(ecs, number, testbed.network == "closed"))
            scratch = stack.enter_context(scratch_folder())
            scratch.chmod(0o777)  # for an image's own user. Its parent keeps this machine's other users out
            host = DockerHost(engine, self._catalogue, ecs, plan, self._name(number), network, cores, clock, scratch)
            why_not = host.untraced_because = await helper.obstacle(images)
            if not why_not:
                host.tracing = await stack.enter_async_context(helper.tracing())
                host.tracing.set_date(plan.scenario.start_epoch)
            if testbed.needs_containers(tasks_do=True):
                project = Project(engine, str(number))
                servers = ContainerServers(engine, self._catalogue, ecs, network, project, testbed, True)
                host.servers += await stack.enter_async_context(servers.started(scratch, host.tracing, why_not))
                host.dependencies, host.names = servers.containers, servers.names
            if self._processes:
                tracing, why_not = (host.tracing, why_not) if helper.sees_this_machine else (None, why_not or _APART)
                started = self._processes.started(testbed, True, scratch, tracing, why_not)
                host.servers += await stack.enter_async_context(started)
            stack.push_async_callback(host.close)
            yield host
            ecs.check()

    @asynccontextmanager
    async def beside_processes(
        self, plan: Plan, scratch: Path, why_not: str
    ) -> AsyncIterator[tuple[Tracing | None, list[Server]]]:
        """The containers of a scenario whose tasks are processes, and the tracer that can take those too, if any."""
        ecs, helper = await asyncio.shield(self._ecs), await asyncio.shield(self._helper)
        number, tracing = next(self._numbers), None
        why_not = why_not or await helper.obstacle(()) or ("" if helper.sees_this_machine else _APART)
        async with AsyncExitStack() as stack:
            network = await stack.enter_async_context(self._network(ecs, number, plan.testbed.network == "closed"))
            if not why_not:
                tracing = await stack.enter_async_context(helper.tracing())
                tracing.set_date(plan.scenario.start_epoch)
            project = Project(self._engine, str(number))
            servers = ContainerServers(self._engine, self._catalogue, ecs, network, project, plan.testbed, False)
            yield tracing, await stack.enter_async_context(servers.started(scratch, tracing, why_not))
            ecs.check()

    def _name(self, number: int) -> str:
        return f"spotdrill-{self._engine.owner.id}-{number}"

    @asynccontextmanager
    async def _network(self, ecs: EcsService, number: int, closed: bool) -> AsyncIterator[Network]:
        async with self._private_networks:
            network = await ecs.add_network(self._name(number), closed)
            try:
                yield network
            finally:
                await ecs.remove_network(network)
