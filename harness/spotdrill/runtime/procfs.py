"""What Linux's /proc shows of a tree of processes. Where there is no /proc, it shows nothing."""

import asyncio
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from spotdrill.history.events import NODE_LAUNCHERS, Process

_MAX_PROCESSES = 200
_SAMPLE_SECONDS = 0.01  # one process may answer another after a pause
_LONE_SAMPLE_SECONDS = 0.001
_QUIET_SAMPLES = 3
_BLIND_WAIT_SECONDS = 0.2


def pids(root: int, depth: int = 0) -> Iterator[tuple[int, int]]:
    """Each process with its depth, parents first."""
    if threads := _threads(root):
        yield root, depth
    for thread in threads:
        for child in _read(f"{thread}/children").split():
            if depth < _MAX_PROCESSES:
                yield from pids(int(child), depth + 1)


def process_tree(root: int, signal_number: int, gateway_port: int) -> tuple[Process, ...]:
    members = list(itertools.islice(pids(root), _MAX_PROCESSES))
    held = [_sockets_of(pid) for pid, _ in members]
    # The table of connections is slow to read on a busy machine, and a signal is waiting on this. Where only the last
    # process has any socket, it is the one that calls.
    to_gateway = _sockets_to(root, gateway_port) if any(held[:-1]) else set().union(*held)
    return tuple(
        Process(_name(pid), depth, handles(pid, signal_number), bool(own & to_gateway))
        for (pid, depth), own in zip(members, held, strict=True)
    )


def handles(pid: int, signal_number: int) -> bool | None:
    """False only on proof that the signal will have its default effect, which for PID 1 is none."""
    threads, is_certain = _threads(pid), True
    for thread in threads:
        # A thread inside sigwait shows the signal as unblocked, so where it sleeps is read on both sides.
        before = _read(f"{thread}/wchan")
        status = dict(line.split(":\t", 1) for line in _read(f"{thread}/status").splitlines() if ":\t" in line)
        sleeps_in = before + _read(f"{thread}/wchan")
        masks = (int(status.get(name, "0"), 16) for name in ("SigCgt", "SigBlk"))
        if any(mask >> (signal_number - 1) & 1 for mask in masks) or "sigtimedwait" in sleeps_in:
            return True
        if not status or (status["State"].startswith("S") and not sleeps_in.strip("0")):
            is_certain = False
    return False if threads and is_certain else None


def _is_busy(root: int) -> bool:
    """Whether any thread wants the CPU, whether or not a loaded machine is giving it any."""
    return any(_stat(thread)[:1] in (["R"], ["D"]) for pid, _ in pids(root) for thread in _threads(pid))


def _cpu_seconds(root: int) -> float:
    """User and system time, with that of children that have ended."""
    ticks = (int(count) for pid, _ in pids(root) for count in _stat(f"/proc/{pid}")[11:15])
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


async def settle(root: int, limit: float, cpu_limit: float | None = None) -> None:
    if not os.path.isdir("/proc/self/task"):
        await asyncio.sleep(min(limit, _BLIND_WAIT_SECONDS))
        return
    deadline, quiet = time.monotonic() + limit, 0
    cpu_deadline = cpu_limit and _cpu_seconds(root) + cpu_limit
    pause = _SAMPLE_SECONDS if len(list(pids(root))) > 1 else _LONE_SAMPLE_SECONDS
    while quiet < _QUIET_SAMPLES and time.monotonic() < deadline:
        await asyncio.sleep(pause)
        quiet = 0 if _is_busy(root) else quiet + 1
        if cpu_deadline and _cpu_seconds(root) > cpu_deadline:
            return


def _stat(folder: str) -> list[str]:
    """The fields after the name, which may hold anything."""
    return _read(f"{folder}/stat").rpartition(") ")[2].split()


def _name(pid: int) -> str:
    name = _read(f"/proc/{pid}/comm").strip()
    scripts = _read(f"/proc/{pid}/cmdline").split("\0")[1:2] if name == "node" else ()
    return next((stem for it in scripts if (stem := PurePath(it).stem) in NODE_LAUNCHERS), name)


def _threads(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def _sockets_to(pid: int, port: int) -> set[str]:
    tables = _read(f"/proc/{pid}/net/tcp") + _read(f"/proc/{pid}/net/tcp6")
    rows = (line.split() for line in tables.splitlines() if f":{port:04X} " in line)
    return {f"socket:[{row[9]}]" for row in rows if row[2].endswith(f":{port:04X}")}


def _sockets_of(pid: int) -> set[str]:
    found = set()
    with suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):  # it was closed meanwhile
                found.add(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return {link for link in found if link.startswith("socket:")}


def _read(path: str) -> str:
    """Empty for a process that has ended meanwhile."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall().decode(errors="replace")
    except OSError:
        return ""
