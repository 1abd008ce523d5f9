"""What only the Docker runtime has: images, limits, volumes and the network."""

import asyncio
import ipaddress
import socket
import sys

import psutil
import pytest

from spotdrill.clock import Clock
from spotdrill.errors import TestbedError
from spotdrill.runtime.docker import processes
from tests.docker.hosting import Task, in_loop, launched, open_runtime, owned_by, plan_of, python

pytestmark = pytest.mark.docker


def dockerfile(folder, base_image, *lines):
    (folder / "Dockerfile").write_text("\n".join([f"FROM {base_image}", *lines]))


@in_loop
async def test_image_keeps_its_entry_point_command_and_stop_signal(tmp_path, base_image):
    (tmp_path / "w.py").write_text(
        python("signal.signal(3, lambda *_: sys.exit(3)); print(sys.argv[1:], os.environ['WORD']); linger()")[-1]
    )
    lines = ["ARG WORD", "ENV WORD=$WORD", "COPY w.py /", 'ENTRYPOINT ["python3", "/w.py"]', 'CMD ["own"]']
    dockerfile(tmp_path, base_image, *lines, "STOPSIGNAL QUIT")
    build = {"args": {"WORD": "built"}}
    async with open_runtime("docker") as runtime:
        for settings, said in [
            ({}, "['own'] built"),
            ({"command": "given"}, "['given'] built"),
            ({"entry_point": "python3 /w.py first"}, "['first'] built"),
        ]:
            plan = plan_of(tmp_path, {"build": build, **settings})
            async with runtime.host(plan, Clock()) as host:
                task = await Task().start(host, plan)
                await task.says(said)
                assert task.running.stop_signal == "SIGQUIT"
                assert (await task.running.processes())[0].handles_signal
                await task.running.stop()
                assert (await task.running.exited).code == 3


@in_loop
async def test_out_of_memory_is_reported_as_such(tmp_path):
    async with launched(tmp_path, {"command": python("b'x' * 200_000_000"), "memory": 32}) as task:
        ending = await task.running.exited
    assert (ending.code, ending.out_of_memory) == (137, True)


@pytest.mark.parametrize(("stated", "limits"), [({}, (0, 0)), ({"cpu": 512, "memory": 512}, (500_000_000, 512 << 20))])
@in_loop
async def test_only_stated_limits_are_imposed(tmp_path, client, stated, limits):
    async with launched(tmp_path, {"command": ["sh", "-c", "echo $(hostname).; sleep 99"], **stated}) as task:
        await task.says(".")
        host_config = client.containers.get(task.output.split(".")[0]).attrs["HostConfig"]
        assert (host_config["NanoCpus"], host_config["Memory"]) == limits
        await task.running.kill()
        assert not (await task.running.exited).out_of_memory


@in_loop
async def test_volumes_are_mounted_as_stated(tmp_path, base_image):
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    (tmp_path / "in" / "note").write_text("hello")
    command = ["sh", "-c", "cp /in/note /out/ && touch /in/other"]
    async with launched(
        tmp_path, {"image": base_image, "command": command, "volumes": ["./in:/in:ro", "./out:/out"]}
    ) as task:
        await task.running.exited
    assert (tmp_path / "out" / "note").read_text() == "hello"
    assert "Read-only file system" in task.output


@in_loop
async def test_missing_volume_is_named(tmp_path):
    with pytest.raises(TestbedError, match="absent does not exist"):
        async with launched(tmp_path, {"command": "true", "volumes": ["./absent:/data"]}):
            pass


@in_loop
async def test_platform_of_the_engine_needs_no_pull(tmp_path, client, base_image):
    platform = f"linux/{client.version()['Arch']}"
    async with launched(tmp_path, {"image": base_image, "command": "true", "platform": platform}) as task:
        assert (await task.running.exited).code == 0


@pytest.mark.parametrize(("setting", "has_way_out"), [({}, False), ({"network": "open"}, True)])
@in_loop
async def test_network_is_closed_unless_opened(tmp_path, client, setting, has_way_out):
    """A way out needs a router, which would be the host. Nothing is sent: the host's own addresses tell."""
    async with launched(tmp_path, {"command": ["sh", "-c", "echo $(hostname).; sleep 99"]}, **setting) as task:
        await task.says(".")
        (name,) = client.containers.get(task.output.split(".")[0]).attrs["NetworkSettings"]["Networks"]
        network = client.networks.get(name).attrs
        subnet = ipaddress.ip_network(network["IPAM"]["Config"][0]["Subnet"])
        ours = (it.address for card in psutil.net_if_addrs().values() for it in card if it.family == socket.AF_INET)
        assert network["Internal"] is not has_way_out
        if sys.platform == "linux":
            assert any(ipaddress.ip_address(address) in subnet for address in ours) is has_way_out


@in_loop
async def test_processes_are_seen_without_proc(tmp_path, monkeypatch):
    """As on Docker Desktop. Only a shell is certain to be deaf."""
    monkeypatch.setattr(processes, "is_visible", lambda container: False)
    script = "sleep 99 & python3 -c 'import signal, time; signal.signal(15, print); print(\"up\"); time.sleep(99)'"
    async with launched(tmp_path, {"command": ["sh", "-c", f"{script}; true"]}) as task:
        await task.says("up")
        await task.running.settle(5)
        found = [(it.name, it.depth, it.handles_signal) for it in await task.running.processes()]
    assert found == [("sh", 0, False), ("sleep", 1, None), ("python3", 1, True)]


@in_loop
async def test_relay_that_dies_breaks_the_scenario(tmp_path, client):
    async def lose_the_relay():
        async with (
            open_runtime("docker") as runtime,
            runtime.host(plan_of(tmp_path, {"command": "true"}), Clock()) as host,
        ):
            await host.expose(50_001, asyncio.Protocol)
            (ecs,) = (name for name in owned_by(client, tmp_path) if name.endswith("-ecs-1"))
            client.containers.get(ecs).kill()
            await host.expose(50_002, asyncio.Protocol)

    with pytest.raises(TestbedError, match="cut off from the gateway"):
        await lose_the_relay()
