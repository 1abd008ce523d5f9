"""Linux's namespaces and mounts, with or without root."""

import ctypes
import os

PROCESSES = 0x20000000 | 0x8000000  # with their shared memory, which a killed one would leave behind
NETWORK = 0x40000000
BIND, RECURSIVE = 0x1000, 0x4000
_MOUNTS, _USERS = 0x20000, 0x10000000
_SLAVE = 0x80000

libc = ctypes.CDLL(None, use_errno=True)


def unshare(kinds: int) -> None:
    """Give this process mounts of its own, and the other namespaces that are asked for."""
    if libc.unshare(kinds | _MOUNTS) != 0:
        # Without privilege, a user namespace grants it. The worker keeps its own user id there.
        uid, gid = os.getuid(), os.getgid()
        if libc.unshare(_USERS | kinds | _MOUNTS) != 0:
            raise OSError(ctypes.get_errno(), "unshare")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            write(f"/proc/self/{name}", text)
    mount("none", "/", flags=RECURSIVE | _SLAVE)  # or a task's mounts would cover the machine's


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    if libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode()) != 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number), target)


def pin(path: str) -> str:
    """A path to the same file that still leads there once something is mounted over it."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)
