"""LocalStack, under Compose."""

import asyncio
import os
from typing import Any

import aiohttp
import tenacity

from spotdrill.containers.compose import Project, bundled_model
from spotdrill.containers.engine import Engine
from spotdrill.containers.images import own_image
from spotdrill.containers.tunnel import open_tunnel
from spotdrill.errors import TestbedError

_PORT = 4566
_START_SECONDS = 180


class LocalStack:
    """Starts as soon as it is made, and goes when the engine closes."""

    name = "localstack"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._container = ""
        self._started = engine.start(self._start())

    async def url(self) -> str:
        return await asyncio.shield(self._started)

    async def check(self) -> None:
        await self.url()
        await self._check_container()

    async def _start(self) -> str:
        await own_image(self._engine, "SPOTDRILL_LOCALSTACK_IMAGE")
        project = Project(self._engine, "backend")
        await project.up(bundled_model("localstack.yaml"))
        container = (await project.containers())["localstack"]
        self._container = container["Id"]
        await self._check_container()
        url = f"http://127.0.0.1:{await self._local_port(container)}"
        await self._wait_until_healthy(url)
        return url

    async def _local_port(self, container: dict[str, Any]) -> int:
        """The published port is on the engine's loopback, which is not ours under Docker-in-Docker."""
        port: int = next(port["PublicPort"] for port in container["Ports"] if port.get("PublicPort"))
        if self._engine.is_on_this_machine and not os.path.exists("/.dockerenv") and await _accepts(port):
            return port
        tunnel = await open_tunnel(self._engine, self._container)
        return await tunnel.relay.reach(_PORT)

    async def _wait_until_healthy(self, url: str) -> None:
        """Sooner than Docker's own health check would say so."""
        attempts = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type((aiohttp.ClientError, TimeoutError)),
            wait=tenacity.wait_fixed(0.1),
            stop=tenacity.stop_after_delay(_START_SECONDS),
        )
        try:
            async with aiohttp.ClientSession(raise_for_status=True, timeout=aiohttp.ClientTimeout(10)) as session:
                async for attempt in attempts:
                    with attempt:
                        await self._check_container()
                        (await session.get(f"{url}/_localstack/health")).release()
        except tenacity.RetryError:
            raise await self._failure(f"did not answer within {_START_SECONDS}s") from None

    async def _check_container(self) -> None:
        try:
            state = (await self._engine.call(self._engine.api.inspect_container, self._container))["State"]
        except TestbedError as error:
            raise TestbedError(f"LocalStack is gone. {error}") from None
        if not state["Running"]:
            how = "ran out of memory" if state["OOMKilled"] else f"exited with status {state['ExitCode']}"
            raise await self._failure(how)

    async def _failure(self, what: str) -> TestbedError:
        output = await self._engine.call(self._engine.api.logs, self._container, tail=10)
        return TestbedError(f"LocalStack {what}. Its last output:\n{output.decode(errors='replace').strip()}")


async def _accepts(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True
