"""`spotdrill doctor`."""

import os
import platform
import re
import shutil
import subprocess
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spotdrill.cli import flags
from spotdrill.errors import TestbedError

if TYPE_CHECKING:
    from docker import DockerClient

    from spotdrill.containers.images import Image
    from spotdrill.load.importers.dockerfile import Stage
    from spotdrill.spec.testbed import Testbed

_Row = tuple[str, bool, str]  # a part of the machine, whether it works, and the detail or the remedy
_WIDTH = 100
_LOCAL_SERVER = re.compile(r"\b(localhost|127\.0\.0\.1):\d")


@click.command("doctor")
@flags.file_flag
def command(file: Path | None) -> None:
    """Say what this machine can run, and review the testbed.

    Points are advice, and leave the exit status 0. It is 3 if this machine cannot run the testbed.
    """
    from spotdrill.checks.review import review
    from spotdrill.cli.starts import start_of
    from spotdrill.driver.secrecy import Secrecy
    from spotdrill.load.plan import Plan, load_testbed, read_testbed
    from spotdrill.spec.scenario import Scenario

    file = file or flags.default_file()
    document = read_testbed(file) if file else None
    testbed = load_testbed(document) if document else None

    client, docker_rows = _docker(testbed)
    _say("This machine", bold=True)
    for part, works, detail in (*_processes(), *docker_rows, _node()):
        _say(detail, f"  {'yes' if works else 'no ':<3}  {part:<16}  ")
    if not (document and testbed):
        _say("\nThere is no spotdrill.yaml here to review. Write one with `spotdrill init`.")
        return

    starts = {name: start_of(testbed, it, partial(_inspect, client)) for name, it in testbed.services.items()}
    hide = Secrecy(Plan("doctor", testbed, Scenario(), given=document.given)).hide  # a point may quote the command
    points = review(testbed, {name: replace(start, words=[*map(hide, start.words)]) for name, start in starts.items()})
    obstacles = list(_obstacles(testbed, all(works for _, works, _ in docker_rows[:2])))
    _say(f"\n{file}", bold=True)
    for text in obstacles:
        _say(text, "  Cannot run: ")
    for point in points:
        _say(point.text, f"  {point.code} ({', '.join(point.subjects)}): ", indent=4)
        _say(point.remedy, "    Fix: ")
    if testbed.queues and not testbed.done:
        _say("It has no `done:`, so loss cannot be judged and no run can pass.", "  no-done: ", indent=4)
        _say("`spotdrill run clean` lists the lines that you could add.", "    Fix: ")
    elif not (points or obstacles):
        _say("Its settings show no risk. Only `spotdrill run` can judge the worker.", "  ")
    for name in _local_servers(testbed):
        text = f"{name} names a server on this machine. If a task talks to it, time is not skipped while a task runs."
        _say(text, "  Off the clock: ", indent=4)
        _say("Have spotdrill start that server, so that it shares the clock.", "    Fix: ")
    for note in document.notes:
        _say(note, "  Import: ", indent=4)
    raise SystemExit(3 if obstacles else 0)


def _say(text: str, lead: str = "", indent: int | None = None, bold: bool = False) -> None:
    from spotdrill.report.terminal import say
    from spotdrill.report.text import printable

    if not lead:
        return say(click.style(printable(text), bold=bold or None))
    hanging = " " * (len(lead) if indent is None else indent)
    wrapper = textwrap.TextWrapper(_WIDTH, printable(lead), hanging, break_on_hyphens=False, break_long_words=False)
    return say(wrapper.fill(printable(text)))


def _processes() -> list[_Row]:
    from spotdrill.runtime.process import ProcessRuntime
    from spotdrill.runtime.spawner import Spawner

    with Spawner() as spawner:
        runtime = ProcessRuntime(spawner)
        limits, obstacle = runtime.limits, runtime.untraced_because
    detail = " ".join(limits) or "Each task is PID 1 of its own namespace."
    clock = f"Time is not skipped while a task runs: {obstacle}." if obstacle else "Tasks are on the scenario's clock."
    return [
        ("process runtime", True, f"Python {platform.python_version()}. {detail}"),
        ("process clock", not obstacle, clock),
    ]


def _local_servers(testbed: "Testbed") -> list[str]:
    """The variables that name a server on this machine. In a task with sidecars, such an address is its own."""
    services = (service for service in testbed.services.values() if not service.sidecars)
    variables = (pair for service in services for pair in {**service.env, **service.secrets}.items())
    return sorted({name for name, value in variables if _LOCAL_SERVER.search(value)})


def _docker(testbed: "Testbed | None") -> tuple["DockerClient | None", list[_Row]]:
    from spotdrill.containers.engine import connect
    from spotdrill.containers.images import DEFAULT_IMAGES

    try:
        client = connect()
    except TestbedError as error:
        return None, [("docker runtime", False, f"{str(error).rstrip('.')}.")]
    compose = _version("docker", "compose", "version", "--short")
    rows = [
        ("docker runtime", True, f"Docker {client.version()['Version']}."),
        ("docker compose", bool(compose), f"{compose}." if compose else "Install the docker command, with Compose v2."),
    ]
    for setting, default in DEFAULT_IMAGES.items():
        name = os.environ.get(setting) or default
        is_here = _find(client, name) is not None
        detail = name if is_here else f"{name} will be pulled when it is first needed. {setting} names another."
        rows.append((setting.removeprefix("SPOTDRILL_").replace("_", " ").lower(), is_here, detail))
    return client, [*rows, _container_clock(client, testbed)]


def _container_clock(client: "DockerClient", testbed: "Testbed | None") -> _Row:
    """It pulls and builds nothing, so it judges only the images that are here."""
    import asyncio

    from spotdrill.containers.images import DEFAULT_IMAGES
    from spotdrill.runtime.docker.helper import try_tracing

    if not _find(client, os.environ.get("SPOTDRILL_BASE_IMAGE") or DEFAULT_IMAGES["SPOTDRILL_BASE_IMAGE"]):
        return "container clock", False, "It cannot be tried until the base image is here. A run pulls it."
    services = testbed.services.values() if testbed else ()
    names = [container.image for service in services for container in service.containers.values() if container.image]
    try:
        obstacle = asyncio.run(try_tracing([image for name in names if (image := _find(client, name))]))
    except TestbedError as error:
        obstacle = str(error).rstrip(".")
    if obstacle:
        return "container clock", False, f"Time is not skipped while a task runs: {obstacle}."
    return "container clock", True, "Tasks and Compose services are on the scenario's clock."


def _node() -> _Row:
    version = _version("node", "--version")
    return "Node handlers", bool(version), f"Node {version}." if version else "Put `node` on PATH to run them."


def _version(*words: str) -> str | None:
    if not shutil.which(words[0]):
        return None
    finished = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return None if finished.returncode else finished.stdout.strip()


def _find(client: "DockerClient | None", image: str) -> "Image | None":
    from docker.errors import DockerException

    from spotdrill.spec.variables import expand

    try:
        return client.images.get(expand(image, {})).attrs if client else None
    except DockerException:
        return None


def _inspect(client: "DockerClient | None", image: str) -> "Stage | None":
    from spotdrill.load.importers.dockerfile import Stage

    config = (_find(client, image) or {}).get("Config")
    return config and Stage(entry_point=tuple(config.get("Entrypoint") or ()), command=tuple(config.get("Cmd") or ()))


def _obstacles(testbed: "Testbed", has_docker: bool) -> Iterator[str]:
    if any(service.needs_docker for service in testbed.services.values()):
        if not has_docker:
            yield "it needs Docker and Compose. Without them, give the worker a `command` and `image: null`."
        return
    for name, service in testbed.services.items():
        program = (service.command or ("",))[0]
        path = str(testbed.path(service.cwd) / program) if "/" in program else program
        if "${" not in program and not shutil.which(path):
            yield f"{name} runs `{program}`, which is not a program here. Install it, or activate its environment."
