"""Gives the automation what it needs from this machine: an endpoint, processes and logs."""

import functools
import os
import random
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any

from spotdrill.automation.autoscaling_api import AutoScalingApi
from spotdrill.automation.cloudwatch_api import CloudWatchApi
from spotdrill.automation.dispatcher import Dispatcher
from spotdrill.automation.ecs_calls import LocalApi
from spotdrill.automation.functions import HandlerHost
from spotdrill.automation.sandbox import Program, Sandboxes
from spotdrill.automation.site import Site
from spotdrill.driver.environment import Environment
from spotdrill.driver.scene import Scene
from spotdrill.ecs.api import EcsApi
from spotdrill.gateway.caller import Caller
from spotdrill.load.automation_files import language_of
from spotdrill.runtime.contract import Address
from spotdrill.runtime.fence.doors import Doors
from spotdrill.runtime.spawner import Fence, Spawner
from spotdrill.scratch import scratch_folder
from spotdrill.spec.automation import Function
from spotdrill.spec.testbed import Testbed
from spotdrill.tracer.messages import FRONT

_OWN_SERVICES = ("ecs", "monitoring", "sns", "events", "states", "application-autoscaling")
_MAX_LOG_BYTES = 4 * 1024 * 1024  # for each function


async def start_engine(scene: Scene, caller: Caller, seed: int, cleanup: AsyncExitStack) -> Dispatcher:
    """`caller` is the open endpoint that every handler uses. They run on this machine, whatever runs the tasks."""
    testbed, cluster = scene.testbed, scene.cluster
    environment = Environment(testbed, scene.account, Address("127.0.0.1", caller.port), scratch=scene.scratch)
    rng = random.Random(f"{seed}/automation")
    site = Site(scene.account, scene.clock, rng, scene.recorder.record, environment.expand)
    home = cleanup.enter_context(scratch_folder())
    spawner = cleanup.enter_context(Spawner(trace=False))
    is_closed = testbed.network == "closed"
    fenced_to = caller if is_closed and spawner.fences else None
    sandboxes = Sandboxes(functools.partial(_spawn, spawner, fenced_to, home), _bare_environment(home), seed)
    cleanup.callback(sandboxes.close)
    programs = {name: _program(testbed, it, home / name) for name, it in testbed.automation.functions.items()}
    run, log = functools.partial(scene.background.spawn, holds_clock=True), functools.partial(_log, scene)
    guard = {"port": caller.port, "front": FRONT if fenced_to else None} if is_closed else None
    host = HandlerHost(programs, sandboxes, run, environment.around, log, scene.secrecy.hide, guard)
    apis: dict[str, LocalApi] = {"ecs": EcsApi(cluster)}
    apis["monitoring"] = CloudWatchApi(scene.monitoring, scene.account, scene.clock)
    apis["application-autoscaling"] = AutoScalingApi(scene.monitoring, testbed.cluster.name, scene.account, scene.clock)
    engine = Dispatcher(testbed, site, host, apis, lambda: cluster.drought_ends_at is not None, scene.background.fail)
    caller.apis |= {service: functools.partial(engine.answer_handler, service) for service in _OWN_SERVICES}
    caller.barred = ("lambda", "scheduler")
    scene.recorder.subscribe(engine.loops.watch)
    if engine.has_rules:  # a cluster with no listener builds no events
        cluster.subscribe(engine.on_cluster_event)
    engine.start(scene.monitoring.alarms.values())
    return engine


def _program(testbed: Testbed, function: Function, spare_folder: Path) -> Program:
    folder = testbed.path(function.code).resolve() if function.source is None else spare_folder
    language = language_of(function, folder) or "python"
    if function.source is not None:
        file = folder / (function.handler.rpartition(".")[0] + (".py" if language == "python" else ".js"))
        file.parent.mkdir(parents=True)
        file.write_text(function.source, encoding="utf-8")
        (folder / "node_modules").symlink_to(testbed.path(function.code).resolve() / "node_modules")
    if words := function.interpreter:
        words = (str(testbed.path(words[0])) if os.sep in words[0] else words[0], *words[1:])
    return Program(language, words, folder)


def _bare_environment(home: Path) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(home),
        "TZ": "UTC",
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "no_proxy": "*",  # or macOS looks up the system's proxies, which is not safe after a fork
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


async def _spawn(
    spawner: Spawner,
    fenced_to: Caller | None,
    home: Path,
    command: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    outputs: tuple[int, int],
) -> Callable[[], Any]:
    with ExitStack() as ending:
        fence, doors = Fence(), None
        if fenced_to:
            doors = Doors({fenced_to.port: fenced_to.serve}, fenced_to.port)
            ending.callback(doors.close)
            fence = Fence(tempfile.mkdtemp(dir=home), supply=doors.far_supply)
        line = ending.enter_context(spawner.start(command, env, folder, outputs, fence=fence))
        await spawner.attach(line, command[0])
        if doors:
            await doors.open_gateway(with_front=True)
        return ending.pop_all().close


def _log(scene: Scene, function: str, output: bytes) -> None:
    name, text = f"function-{function}", scene.secrecy.hide(output.decode(errors="replace"))
    with (scene.folder / "logs" / f"{name}.log").open("a", encoding="utf-8") as log:
        if (room := _MAX_LOG_BYTES - log.tell()) > 0:
            if scene.log_times:
                scene.log_times.note(name, text)
            log.write(text if len(text.encode()) < room else f"{text}\n[spotdrill: this log is full]\n")
