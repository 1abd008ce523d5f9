"""Runs a command as PID 1 under a tracer that may always jump. It needs only the standard library."""

import asyncio
import os
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from spotdrill.runtime.spawner import Spawner
from spotdrill.runtime.tracing import Tracing
from spotdrill.tracer.messages import Look, SetDate

_DAY = 86_400


@dataclass
class Traced:
    code: int = -1
    output: str = ""
    skipped: float = 0
    peers: list = field(default_factory=list)
    obstacles: list = field(default_factory=list)


def python(script):
    return [sys.executable, "-c", script]


def trace(command, **options):
    return asyncio.run(asyncio.wait_for(_trace(command, **options), 200))


async def _trace(command, shift=0, slack=0, cwd="/", init=False):
    traced = Traced()
    with Spawner() as spawner, tempfile.TemporaryFile() as output:
        assert spawner.obstacle_to_tracing == ""
        tracing = Tracing(*await asyncio.open_unix_connection(sock=spawner.start_tracer()))

        def go_on(report):
            traced.skipped = report.skipped
            traced.peers += report.peers
            traced.obstacles += report.obstacles
            if report.trees and report.skipped < _DAY:
                tracing.send(Look(0, report.picture, "skip", _DAY, slack))

        tracing.on_report = go_on
        tracing.send(SetDate(shift))
        environment = {"PATH": os.environ["PATH"], "HOME": tempfile.gettempdir()}
        line = spawner.start(command, environment, Path(cwd), (output.fileno(),) * 2, True, init, "traced")
        tree = await spawner.attach(line, command[0], partial(tracing.adopt, "task"))
        tracing.send(Look(0))
        traced.code = await tree.wait()
        last = asyncio.get_running_loop().create_future()
        tracing.on_report = lambda report: go_on(report._replace(trees=[])) or (report.number and last.set_result(None))
        tracing.send(Look(1))
        await last
        tracing.close()
        output.seek(0)
        traced.output = output.read().decode()
    return traced
