"""A traced process and its threads, as /proc shows them. Their files stay open, as each is read at every jump."""

import os
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from spotdrill.tracer.machine import NAMES
from spotdrill.tracer.vdso import SECOND

_VDSO_ADDRESS = 33  # AT_SYSINFO_EHDR
_SPINNING_TURNS = 100
_PAIR = struct.Struct("qq")


class Detour(NamedTuple):
    """What the tracer does to one call."""

    finish: Callable[[int], int]  # given the kernel's result, it returns the thread's
    argument: int | None = None  # the one that is replaced for as long as the call lasts
    replacement: int = 0


class Process:
    def __init__(self, pid: int, tree: str, stub_at: int) -> None:
        self.pid = pid
        self.tree = tree
        self.written = 0
        self.is_frozen = False
        with open(f"/proc/{pid}/auxv", "rb", buffering=0) as vector:
            entries = vector.readall()
        self.vdso: int = dict(_PAIR.iter_unpack(entries[: len(entries) // 16 * 16])).get(_VDSO_ADDRESS, 0)
        self.stub = self.vdso + stub_at
        self.memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        self._counters = os.open(f"/proc/{pid}/io", os.O_RDONLY)
        self.pidfd = os.pidfd_open(pid)

    def close(self) -> None:
        for descriptor in (self.memory, self._counters, self.pidfd):
            os.close(descriptor)

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self.memory, size, address).ljust(size, b"\0")

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self.memory, data, address)

    def read_time(self, address: int, unit: int) -> int:
        """Seconds and a fraction, as nanoseconds. Negative if the kernel would refuse them."""
        seconds, fraction = _PAIR.unpack(self.read(address, _PAIR.size))
        is_valid = fraction >= 0 and (unit > 1 or fraction < SECOND)
        return int(seconds * SECOND + fraction * unit) if is_valid else -1

    def write_time(self, address: int, unit: int, nanoseconds: int) -> None:
        self.write(address, _PAIR.pack(*divmod(nanoseconds // unit, SECOND // unit)))

    def has_children(self) -> bool:
        folder = f"/proc/{self.pid}/task"
        try:
            return any(read_text(f"{folder}/{tid}/children") for tid in os.listdir(folder))
        except OSError:
            return False

    def has_written(self) -> bool:
        """Since it was last asked."""
        before, self.written = self.written, int(os.pread(self._counters, 64, 0).split()[3])
        return self.written != before


class Thread:
    def __init__(self, tid: int, process: Process) -> None:
        self.tid = tid
        self.process = process
        self.detour: Detour | None = None
        self.replaced = 0  # the argument that its detour took out
        self.brief_waits = 0  # in a row
        self.ready_events = b""  # what its last wait returned, if that was only that it may write
        self.idle_turns = 0  # how often in a row it returned just that
        self.asleep_at = b""  # its `runs` when it was last seen asleep
        self._cpu = 0
        self._state, self._runs, self._call = (
            os.open(f"/proc/{process.pid}/task/{tid}/{name}", os.O_RDONLY) for name in ("stat", "schedstat", "syscall")
        )

    def close(self) -> None:
        for descriptor in (self._state, self._runs, self._call):
            os.close(descriptor)

    @property
    def is_spinning(self) -> bool:
        """Its event loop means to sleep, but watches a socket that is always writable. Celery's often does."""
        return self.idle_turns >= _SPINNING_TURNS

    def runs(self) -> bytes:
        """It changes whenever the thread has run."""
        return os.pread(self._runs, 80, 0)

    def cpu(self) -> int:
        """In nanoseconds. Once it has gone, as much as was last seen."""
        with suppress(OSError):
            self._cpu = int(self.runs().partition(b" ")[0])
        return self._cpu

    def wants_cpu(self) -> bool:
        """Waiting for the disk counts too."""
        fields = os.pread(self._state, 64, 0)
        return fields[fields.rindex(b")") + 2] not in (b"StTZD" if self.process.is_frozen else b"StTZ")

    def blocked_in(self) -> tuple[str, int] | None:
        """The call and its first argument. None while it is on the CPU, which its state shows a moment too briefly."""
        number, *arguments = os.pread(self._call, 64, 0).split()
        return None if number == b"running" else (NAMES.get(int(number), ""), int(arguments[0], 16))


def read_text(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.readall().decode(errors="replace")


def read_fields(path: str) -> dict[str, str]:
    """Of a file with a `name: value` on each line."""
    return parse_fields(read_text(path))


def parse_fields(text: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in text.splitlines())
    return {name: value.strip() for name, _, value in pairs}
