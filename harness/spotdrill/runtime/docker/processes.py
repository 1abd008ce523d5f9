"""A container's processes: from /proc where the engine shares our kernel, and from `docker top` elsewhere."""

import asyncio
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from spotdrill.history.events import Process
from spotdrill.runtime import procfs
from spotdrill.runtime.docker.container import TaskContainer

# `ps` cannot tell a process that ignores a signal from one inside sigwait, which these never use.
_SHELLS = {"sh", "ash", "dash", "bash"}
_QUIET_SAMPLES = 2
_SAMPLE_SECONDS = 0.05


async def process_tree(container: TaskContainer, gateway_port: int) -> tuple[Process, ...]:
    number = signal.Signals.__members__.get(container.stop_signal)
    if is_visible(container):
        tree = procfs.process_tree(container.pid, number or signal.SIGTERM, gateway_port)
    else:
        tree = tuple(_listed_tree(await container.top("pid,ppid,caught,blocked,comm") or [], container.pid, number))
    if number in (None, signal.SIGKILL):
        tree = tuple(replace(it, handles_signal=None) for it in tree)
    return (Process("init", 0, True), *tree[1:]) if container.has_init and tree else tree


async def settle(container: TaskContainer, limit: float, cpu_limit: float | None) -> None:
    deadline = time.monotonic() + limit
    if is_visible(container):
        await procfs.settle(container.pid, limit, cpu_limit)
        is_alive = is_visible(container)
    else:
        is_alive = await _settle_listed(container, deadline, cpu_limit)
    if not is_alive:  # the engine reports an exit a good while after the process has gone
        await asyncio.wait([container.exited], timeout=deadline - time.monotonic())


async def _settle_listed(container: TaskContainer, deadline: float, cpu_limit: float | None) -> bool:
    """Returns whether it still has processes. `ps` counts CPU time in whole seconds, so a busy sample stands for it."""
    quiet, busy_seconds = 0, 0.0
    while quiet < _QUIET_SAMPLES and time.monotonic() < deadline:
        await asyncio.sleep(_SAMPLE_SECONDS)
        rows = await container.top("pid,stat")
        if rows == []:
            return False
        quiet = 0 if any(state[0] in "RD" for _, state in rows or ()) else quiet + 1
        busy_seconds += 0 if quiet else _SAMPLE_SECONDS
        if cpu_limit and busy_seconds > cpu_limit:
            break
    return True


def is_visible(container: TaskContainer) -> bool:
    """On another machine, or in another PID namespace, the same number is somebody else's."""
    try:
        return container.id in Path(f"/proc/{container.pid}/cgroup").read_text()
    except OSError:
        return False


def _listed_tree(rows: list[list[str]], root: int, number: int | None, depth: int = 0) -> Iterator[Process]:
    for pid, _, caught, blocked, name in rows:
        if int(pid) == root:
            handles = number is not None and bool((int(caught, 16) | int(blocked, 16)) >> (number - 1) & 1)
            yield Process(name, depth, handles or (False if name in _SHELLS else None))
    for pid, parent, *_ in rows:
        if int(parent) == root:
            yield from _listed_tree(rows, int(pid), number, depth + 1)
