"""What the scenarios of a run share: a runtime, a backend, and the cores."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from spotdrill.backend.contract import Backend
from spotdrill.backend.embedded import EmbeddedBackend
from spotdrill.containers.owner import dead_locks
from spotdrill.driver.control import remove_dead_sockets
from spotdrill.driver.options import Options
from spotdrill.driver.turns import Turns
from spotdrill.errors import SpecError
from spotdrill.load.plan import Plan
from spotdrill.runtime.contract import Runtime
from spotdrill.runtime.process import ProcessRuntime
from spotdrill.runtime.servers.processes import ProcessServers
from spotdrill.runtime.spawner import Spawner
from spotdrill.scratch import remove_dead_scratch

_CONTAINER_KEYS = ("sidecars", "entry_point")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Stage:
    runtime: Runtime
    backend: Backend
    turns: Turns = field(default_factory=lambda: Turns(cores()))


@asynccontextmanager
async def open_stage(options: Options, plans: Sequence[Plan]) -> AsyncIterator[Stage]:
    """Neither part is waited for, so they start side by side. Docker's libraries load only where they are needed."""
    in_containers = _runs_in_containers(options, plans)
    backend_name = options.backend if options.backend is not None else "localstack" if in_containers else "embedded"
    dependencies = [spec for plan in plans for spec in plan.testbed.dependencies.values()]
    with_containers = in_containers or any(plan.testbed.needs_containers(tasks_do=False) for plan in plans)
    with_processes = not in_containers or not all(spec.runs_in_container(tasks_do=True) for spec in dependencies)
    backend: Backend
    runtime: Runtime
    remove_dead_scratch()
    remove_dead_sockets()
    async with AsyncExitStack() as stack:
        if backend_name == "embedded":
            backend = stack.enter_context(EmbeddedBackend())
        elif backend_name != "localstack":
            from spotdrill.backend.url import UrlBackend

            backend = UrlBackend(backend_name)
        if with_containers or backend_name == "localstack":
            from spotdrill.containers.engine import open_engine

            engine = await stack.enter_async_context(open_engine())
        elif dead_locks():
            from spotdrill.containers.engine import sweep

            await asyncio.to_thread(sweep)
        if backend_name == "localstack":
            from spotdrill.backend.localstack import LocalStack

            backend = LocalStack(engine)
        if with_processes:
            spawner = stack.enter_context(Spawner())
            servers = stack.enter_context(ProcessServers(spawner))
        if with_containers:
            from spotdrill.runtime.docker.runtime import DockerRuntime

            runtime = docker = DockerRuntime(engine, servers if with_processes else None)
        if not in_containers:
            runtime = ProcessRuntime(spawner, servers, docker.beside_processes if with_containers else None)
        yield Stage(runtime, backend)


def _runs_in_containers(options: Options, plans: Sequence[Plan]) -> bool:
    """Raises SpecError rather than leave out a part of the testbed that only containers can give."""
    services = [(name, service) for plan in plans for name, service in plan.testbed.services.items()]
    if options.runtime == "docker" or (
        options.runtime is None and any(service.needs_docker for _, service in services)
    ):
        return True
    obstacles = [
        *(f"{name} has no `command`" for name, service in services if service.command is None),
        *(f"{name} has `{key}`" for name, service in services for key in _CONTAINER_KEYS if getattr(service, key)),
        *(
            f"{plan.name} deploys an image"
            for plan in plans
            for step in plan.scenario.steps
            if step.do.deploy and step.do.deploy.image
        ),
    ]
    if obstacles:
        remedy = "Leave out --runtime process" if options.runtime else "Give the worker an `image` or a `build`"
        raise SpecError(f"The process runtime cannot run this testbed: {obstacles[0]}. {remedy}.")
    return False
