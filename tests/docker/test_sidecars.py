"""Tasks of several containers."""

import pytest

from spotdrill.errors import TestbedError
from spotdrill.runtime.contract import Exit
from tests.docker.hosting import in_loop, launched, python

pytestmark = pytest.mark.docker


def drains(name, seconds=0.0, first=""):
    handler = f"lambda *_: (say('{name} signalled'), time.sleep({seconds}), say('{name} left'), sys.exit())"
    return python(f"signal.signal(15, {handler}); {first or 'pass'}; say('{name} up'); linger()")


@in_loop
async def test_containers_start_in_order_share_localhost_and_stop_in_reverse(tmp_path):
    use_both = "socket.create_connection(('localhost', 8125)); print(open('/shared/note').read())"
    worker = {
        "command": drains("worker", 0.5, use_both),
        "volumes": ["shared:/shared"],
        "depends_on": {"setup": "SUCCESS", "agent": "HEALTHY"},
        "sidecars": {
            "setup": {
                "command": ["sh", "-c", "printf prepared > /shared/note; printf unfinished"],
                "volumes": ["shared:/shared"],
                "essential": False,
            },
            "agent": {
                "command": drains("agent", first="time.sleep(0.5); s = socket.create_server(('', 8125))"),
                "health_check": ["python3", "-c", "import socket; socket.create_connection(('localhost', 8125))"],
            },
        },
    }
    async with launched(tmp_path, worker) as task:
        await task.says("worker up")
        await task.running.stop()
        assert await task.running.exited == Exit(0, container="worker")
    lines = task.output.splitlines()
    assert {"prepared", "[setup] unfinished"} <= set(lines)
    assert lines[-4:] == ["worker signalled", "worker left", "[agent] agent signalled", "[agent] agent left"]


@in_loop
async def test_essential_sidecar_that_exits_stops_the_rest(tmp_path):
    leaves = python("while not os.path.exists('/shared/go'): time.sleep(0.01)\nsys.exit(5)")
    worker = {
        "command": drains("worker", first="open('/shared/go', 'w')"),
        "volumes": ["shared:/shared"],
        "sidecars": {"proxy": {"command": leaves, "volumes": ["shared:/shared"]}},
    }
    async with launched(tmp_path, worker) as task:
        assert await task.running.exited == Exit(5, container="proxy")
    assert "worker left" in task.output


@in_loop
async def test_sidecar_that_outstays_the_worker_is_named(tmp_path):
    worker = {"command": drains("worker"), "sidecars": {"deaf": {"command": "sleep 99"}}}
    async with launched(tmp_path, worker) as task:
        await task.says("worker up")
        await task.running.stop()
        while await task.running.processes():
            await task.running.settle(1)
        await task.running.settle(1)
        await task.running.kill()
        assert await task.running.exited == Exit(137, container="deaf")


@in_loop
async def test_failed_dependency_keeps_the_task_from_starting(tmp_path):
    worker = {
        "command": "true",
        "depends_on": {"setup": "SUCCESS"},
        "sidecars": {"setup": {"command": "false", "essential": False}},
    }
    with pytest.raises(TestbedError, match="setup had to succeed, but exited with status 1"):
        async with launched(tmp_path, worker):
            pass
