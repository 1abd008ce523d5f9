"""Drives a runtime directly, with no gateway or driver."""

import asyncio
import functools
import sys
from contextlib import AsyncExitStack, asynccontextmanager

import uvloop

from spotdrill.clock import Clock
from spotdrill.containers.engine import open_engine
from spotdrill.containers.leftovers import LOCK_LABEL
from spotdrill.load import plan as plans
from spotdrill.load.document import Document
from spotdrill.runtime.contract import Launch
from spotdrill.runtime.docker.runtime import DockerRuntime
from spotdrill.runtime.process import ProcessRuntime
from spotdrill.runtime.spawner import Spawner


def in_loop(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        uvloop.run(asyncio.wait_for(test(*args, **kwargs), 120))

    return run


# A test signals as soon as it reads a line. A handler's `print` would then fail inside that line's, and a signal that
# came just before one long sleep would wait for its end.
_PRELUDE = """import os, signal, socket, sys, time
def say(text): os.write(1, text.encode() + b"\\n")
def linger(): [time.sleep(0.5) for _ in range(200)]
"""


def python(script):
    return [sys.executable, "-c", _PRELUDE + script]


def plan_of(folder, worker, **testbed):
    document = plans.testbed_document(Document.of({"worker": worker, **testbed}, "testbed"), folder)
    return plans.make_plan("test", document, Document.of({}, "scenario"))


@asynccontextmanager
async def open_runtime(name):
    async with AsyncExitStack() as stack:
        if name == "process":
            yield ProcessRuntime(stack.enter_context(Spawner()))
        else:
            yield DockerRuntime(await stack.enter_async_context(open_engine()))


@asynccontextmanager
async def launched(folder, worker, runtime="docker", **testbed):
    plan = plan_of(folder, worker, **testbed)
    async with open_runtime(runtime) as opened, opened.host(plan, Clock()) as host:
        yield await Task().start(host, plan)


class Task:
    output = ""

    async def start(self, host, plan, gateway=None):
        def keep(chunk):
            self.output += chunk.decode().replace("\r", "")

        gateway = gateway or await host.expose(50_000, asyncio.Protocol)
        variables = {"HOST": gateway.host, "PORT": str(gateway.port)}
        service = plan.testbed.services["worker"]
        self.running = await host.launch(Launch("task", service, gateway, str, lambda own: own | variables, keep))
        return self

    async def says(self, text):
        while text not in self.output:
            assert not self.running.exited.done(), self.output
            await asyncio.sleep(0.01)


def owned_by(client, folder):
    """The names of all that belongs to runs whose cache folder is in `folder`."""
    filters = {"label": LOCK_LABEL}
    found = [
        *client.api.containers(all=True, filters=filters),
        *client.api.networks(filters=filters),
        *(client.api.volumes(filters=filters)["Volumes"] or ()),
    ]
    ours = (it for it in found if it["Labels"][LOCK_LABEL].startswith(f"{folder}/"))
    return sorted(it.get("Name") or it["Names"][0].lstrip("/") for it in ours)
