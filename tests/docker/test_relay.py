"""Both ends of the relay, joined by a socket pair."""

import asyncio
import random
import socket
from contextlib import asynccontextmanager

import pytest

from spotdrill.containers.relay import Relay
from tests.docker.hosting import in_loop


@asynccontextmanager
async def joined():
    streams = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
    near, far = Relay(*streams[0], near=True), Relay(*streams[1], near=False)
    running = asyncio.gather(near.run(), far.run())
    yield near, far
    streams[0][1].close()
    await running


@asynccontextmanager
async def echo():
    async def serve(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield server.sockets[0].getsockname()[1]
    server.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def round_trip(port, data):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(data)
    try:
        return await reader.readexactly(len(data))
    finally:
        writer.close()


@in_loop
async def test_many_streams_at_once_keep_their_bytes_in_both_directions():
    payloads = [random.Random(size).randbytes(size) for size in (1, 65_536, 65_537, 5_000_000, *range(2, 50))]
    async with joined() as (near, _), echo() as port:
        far_port = free_port()
        await near.expose(port, "127.0.0.1", far_port)
        for entrance in (far_port, await near.reach(port)):
            assert await asyncio.gather(*(round_trip(entrance, data) for data in payloads)) == payloads


@in_loop
async def test_far_end_reaches_only_exposed_ports():
    async with joined() as (near, far), echo() as port:
        entrance = await far.reach(port)
        with pytest.raises((asyncio.IncompleteReadError, ConnectionError)):
            await round_trip(entrance, b"x")
        await near.expose(port, "127.0.0.1", free_port())
        assert await round_trip(entrance, b"x") == b"x"


@in_loop
async def test_port_that_is_exposed_again_survives_its_old_ticket():
    async with joined() as (near, _), echo() as port:
        far_port = free_port()
        old, new = [await near.expose(port, "127.0.0.1", far_port) for _ in range(2)]
        near.withdraw(old)
        assert await near.accepts("127.0.0.1", far_port)
        near.withdraw(new)
        assert not await near.accepts("127.0.0.1", far_port)


@in_loop
async def test_ended_relay_says_so():
    async with joined() as (near, _):
        pass
    with pytest.raises(ConnectionError, match="the relay has ended"):
        await near.expose(1, "127.0.0.1", 0)
