"""Compose's `ecs` service, where tasks find their metadata and the gateway."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from spotdrill.containers.compose import Project, bundled_model
from spotdrill.containers.engine import Engine
from spotdrill.containers.images import own_image
from spotdrill.containers.leftovers import remove_labelled
from spotdrill.containers.owner import RUN_LABEL
from spotdrill.containers.tunnel import Tunnel, open_tunnel
from spotdrill.errors import TestbedError

# Set by compose/compose.yaml, where this process is the `ecs` service itself.
INSIDE_COMPOSE = "SPOTDRILL_TASKS_NETWORK"
# As in the Compose files. `internal` rests on the engine's firewall rules; with this there is no router to begin with.
_NO_ROUTER = {"com.docker.network.bridge.inhibit_ipv4": "true"}
_CUT_OFF = "Tasks are cut off from the gateway: the relay in the ecs service ended"


@dataclass(frozen=True, slots=True)
class Network:
    name: str
    ecs_address: str
    is_closed: bool

    @property
    def dns(self) -> list[str] | None:
        """Docker asks this for names that are not containers'. Nothing listens there, so those fail at once."""
        return ["127.0.0.1"] if self.is_closed else None


class EcsService:
    def __init__(self, engine: Engine, container: str, tunnel: Tunnel, network: Network) -> None:
        self.network = network  # closed, and shared by every scenario that needs no other
        self._engine = engine
        self._container = container
        self._tunnel = tunnel

    @classmethod
    async def start(cls, engine: Engine) -> Self:
        if network := os.environ.get(INSIDE_COMPOSE):
            await engine.call(_remove_earlier_tasks, engine, network)
            container, tunnel = socket.gethostname(), await open_tunnel(engine, None)
        else:
            await own_image(engine, "SPOTDRILL_BASE_IMAGE")
            project = Project(engine, "ecs")
            await project.up(bundled_model("relay.yaml"))
            container, network = (await project.containers())["ecs"]["Id"], f"{project.name}_tasks"
            tunnel = await open_tunnel(engine, container)
        return cls(engine, container, tunnel, await _place(engine, container, network, closed=True))

    async def expose(self, port: int, network: Network) -> int:
        """Under the same number, which no other scenario can have. Returns a ticket for `withdraw`."""
        try:
            return await self._tunnel.relay.expose(port, network.ecs_address, port)
        except ConnectionError as error:
            if not self._tunnel.relay.has_ended:
                raise TestbedError(f"The ecs service cannot listen on port {port}: {error}") from None
            reason = await asyncio.shield(self._tunnel.ended)
            raise TestbedError(f"{_CUT_OFF} ({reason}). Check that SPOTDRILL_BASE_IMAGE has Python 3.9+") from None

    async def open_front(self, network: Network, ports: Iterable[int]) -> None:
        """Serve every host name on this network, and take connections at these ports for `route` to lead on."""
        try:
            await self._tunnel.relay.open_front(network.ecs_address, ports)
        except ConnectionError as error:
            raise TestbedError(f"The ecs service cannot stand in for other hosts: {error}") from None

    def route(self, address: str, ports: Mapping[int, int]) -> None:
        """Lead the front's ports to these exposed ones, for the task at this address."""
        self._tunnel.relay.routes[address] = ports

    def reaching(self, address: str, port: int) -> contextlib.AbstractAsyncContextManager[int]:
        return self._tunnel.relay.reaching(address, port)

    def withdraw(self, ticket: int) -> None:
        self._tunnel.relay.withdraw(ticket)

    async def reaches(self, address: str, port: int) -> bool:
        self.check()
        return await self._tunnel.relay.accepts(address, port)

    def check(self) -> None:
        if self._tunnel.ended.done():
            raise TestbedError(f"{_CUT_OFF} ({self._tunnel.ended.result()})")

    async def add_network(self, name: str, closed: bool) -> Network:
        api, labels = self._engine.api, self._engine.owner.labels
        options = _NO_ROUTER if closed else None
        await self._engine.call(api.create_network, name, internal=closed, options=options, labels=labels)
        await self._engine.call(api.connect_container_to_network, self._container, name)
        return await _place(self._engine, self._container, name, closed)

    async def remove_network(self, network: Network) -> None:
        api = self._engine.api
        with contextlib.suppress(TestbedError):  # a container was still starting; the run's last sweep gets both
            await self._engine.call(api.disconnect_container_from_network, self._container, network.name, force=True)
            await self._engine.call(api.remove_network, network.name)


def _remove_earlier_tasks(engine: Engine, network: str) -> None:
    """Those of an engine that was killed, whose lock went with its container. A network has only one engine."""
    for container in engine.api.containers(all=True, filters={"network": network, "label": RUN_LABEL}):
        remove_labelled(engine.api, f"{RUN_LABEL}={container['Labels'][RUN_LABEL]}")


async def _place(engine: Engine, container: str, network: str, closed: bool) -> Network:
    details = await engine.call(engine.api.inspect_container, container)
    return Network(network, details["NetworkSettings"]["Networks"][network]["IPAddress"], closed)
