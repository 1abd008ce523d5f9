"""One run's use of the Docker engine."""

import asyncio
import concurrent.futures
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

import docker
from docker.errors import APIError, DockerException

from spotdrill.containers.leftovers import remove_dead_runs, remove_run
from spotdrill.containers.owner import CONTAINER_LABEL, NETWORK_LABEL, Owner
from spotdrill.errors import TestbedError

P = ParamSpec("P")
T = TypeVar("T")

# Each running container keeps one thread, and they are made only on demand.
_MAX_THREADS = 1024
_SWEEP_SECONDS = 10  # for each call


class Engine:
    def __init__(self, client: docker.DockerClient, owner: Owner) -> None:
        self.client = client
        self.api = client.api
        self.owner = owner
        self._threads = concurrent.futures.ThreadPoolExecutor(_MAX_THREADS, "docker")
        self._calls: set[concurrent.futures.Future[Any]] = set()
        self._background: set[asyncio.Task[Any]] = set()

    @property
    def is_on_this_machine(self) -> bool:
        return self.api.base_url == "http+docker://localhost"

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a blocking call. Cleanup waits for it even if the caller gives up, or it might leave something."""
        call = self._threads.submit(_explained, lambda: function(*args, **kwargs))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await asyncio.wrap_future(call)

    async def watch(self, function: Callable[[], T]) -> T:
        """Run a blocking call that creates nothing, and that may last until a container is removed."""
        return await asyncio.wrap_future(self._threads.submit(_explained, function))

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that goes on until the run ends at the latest. A failure is reported by whoever awaits it."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await self.watch(self._clean_up)

    def _clean_up(self) -> None:
        concurrent.futures.wait(self._calls.copy())
        remove_run(self.api, self.owner.id, self.owner.folder)
        remove_dead_runs(self.api)  # one whose Compose was still at work counted as alive when this run began
        self.owner.release()
        self.client.close()
        self._threads.shutdown(wait=False)


@contextlib.asynccontextmanager
async def open_engine() -> AsyncIterator[Engine]:
    """Removes what dead runs left, and on the way out all that this run made."""
    engine = Engine(await asyncio.to_thread(connect), Owner())
    try:
        if network := os.environ.get("SPOTDRILL_TASKS_NETWORK"):  # this process is Compose's `ecs` service
            engine.owner.labels |= {
                CONTAINER_LABEL: (await engine.call(engine.api.inspect_container, socket.gethostname()))["Id"],
                NETWORK_LABEL: (await engine.call(engine.api.inspect_network, network))["Id"],
            }
        await engine.call(remove_dead_runs, engine.api)
        yield engine
    finally:
        await asyncio.shield(engine.close())


def sweep() -> None:
    """For a run that needs no engine, and so must not fail for want of one."""
    with contextlib.suppress(DockerException, OSError), docker.from_env(timeout=_SWEEP_SECONDS).api as api:
        remove_dead_runs(api)


def connect() -> docker.DockerClient:
    try:
        return docker.from_env()
    except DockerException as error:
        raise TestbedError(
            f"No Docker engine answers ({_root_cause(error)}). Start Docker, or point DOCKER_HOST at an engine"
        ) from None


def _explained(function: Callable[[], T]) -> T:
    try:
        return function()
    except APIError as error:
        raise TestbedError(f"Docker refused: {error.explanation}") from error
    except (DockerException, OSError) as error:
        raise TestbedError(f"The Docker engine stopped answering ({_root_cause(error)})") from error


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error)
