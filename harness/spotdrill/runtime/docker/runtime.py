"""Gives each scenario a network, its own copy of the team's dependencies, and a host for its tasks."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC
from pathlib import Path

from spotdrill.clock import Clock
from spotdrill.containers.compose import Project
from spotdrill.containers.engine import Engine
from spotdrill.containers.leftovers import remove_labelled
from spotdrill.load.plan import Plan
from spotdrill.runtime.docker import dependencies
from spotdrill.runtime.docker.catalogue import Catalogue
from spotdrill.runtime.docker.ecs_service import EcsService, Network
from spotdrill.runtime.docker.helper import Helper
from spotdrill.runtime.docker.host import DockerHost
from spotdrill.runtime.docker.traced_services import services_on_clock
from spotdrill.scratch import scratch_folder
from spotdrill.tracer.messages import SetDate

# By default an engine has addresses for only 31 networks, and other runs need some.
_MAX_PRIVATE_NETWORKS = 6


class DockerRuntime:
    name = "docker"
    limits: tuple[str, ...] = ()

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._catalogue = Catalogue(engine)
        self._ecs = engine.start(EcsService.start(engine))
        self._helper = engine.start(Helper.start(engine, self._catalogue))
        self._info = engine.start(engine.call(engine.api.info))
        self._numbers = itertools.count(1)
        self._private_networks = asyncio.Semaphore(_MAX_PRIVATE_NETWORKS)

    @asynccontextmanager
    async def host(self, plan: Plan, clock: Clock) -> AsyncIterator[DockerHost]:
        engine, testbed, number = self._engine, plan.testbed, next(self._numbers)
        name = f"spotdrill-{engine.owner.id}-{number}"
        images = await self._catalogue.prepare(plan)
        ecs, cores = await asyncio.shield(self._ecs), (await asyncio.shield(self._info))["NCPU"]
        helper = await asyncio.shield(self._helper)
        async with AsyncExitStack() as stack:
            network = ecs.network
            if testbed.compose or testbed.network == "open":
                network = await stack.enter_async_context(self._network(ecs, name, testbed.network == "closed"))
            scratch = stack.enter_context(scratch_folder())
            scratch.chmod(0o777)  # for an image's own user. Its parent keeps this machine's other users out
            host = DockerHost(engine, self._catalogue, ecs, plan, name, network, cores, clock, scratch)
            host.untraced_because = await helper.obstacle(images)
            if not host.untraced_because:
                host.tracing = await stack.enter_async_context(helper.tracing())
                if start := plan.scenario.start:  # services begin before the scenario does
                    host.tracing.send(SetDate(start.replace(tzinfo=start.tzinfo or UTC).timestamp() - time.time()))
            project = Project(engine, str(number))
            if testbed.compose:
                model = await self._catalogue.dependencies(testbed.compose, Path(testbed.folder))
                stack.push_async_callback(engine.call, remove_labelled, engine.api, project.label)
                async with services_on_clock(engine, self._catalogue, host.tracing, project, model) as model:
                    host.dependencies += await dependencies.start(engine, ecs, project, model, network)
            stack.push_async_callback(host.close)
            yield host
            # Whatever the worker did while the testbed was broken says nothing about the worker.
            ecs.check()
            if testbed.compose:
                await dependencies.check(engine, project)

    @asynccontextmanager
    async def _network(self, ecs: EcsService, name: str, closed: bool) -> AsyncIterator[Network]:
        async with self._private_networks:
            network = await ecs.add_network(name, closed)
            try:
                yield network
            finally:
                await ecs.remove_network(network)
