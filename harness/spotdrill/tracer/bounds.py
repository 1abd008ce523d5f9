"""Ends a tree that would take the machine down with its threads or its memory."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from spotdrill.tracer.messages import Runaway, SetBounds
from spotdrill.tracer.stops import Stops
from spotdrill.tracer.tracees import Process, read_fields, read_text
from spotdrill.tracer.vdso import SECOND

PERIOD = SECOND // 10
_PAGE = os.sysconf("SC_PAGE_SIZE")
_LAST_SHARE, _LARGE_SHARE = 1 / 16, 1 / 64  # of the machine's memory


class Bounds:
    def __init__(self, stops: Stops) -> None:
        self.limits: SetBounds | None = None
        self.disks: dict[str, str] = {}  # by tree, a folder on the private disk that it keeps in memory
        self._stops = stops
        self._ended: set[str] = set()
        self._next_look = 0
        self._machine = _bytes_in("/proc/meminfo", "MemTotal")

    def enforce(self) -> Iterator[Runaway]:
        """Each is told before it is killed, so that nobody takes its end for a crash."""
        limits, now = self.limits, time.monotonic_ns()
        if not limits or (now < self._next_look and len(self._stops.threads) <= limits.threads and not self._ended):
            return
        self._next_look = now + PERIOD
        threads: dict[str, list[Process]] = {}
        for thread in self._stops.threads.values():
            threads.setdefault(thread.process.tree, []).append(thread.process)
        self._ended &= threads.keys()
        for tree, owners in threads.items():
            processes = list(dict.fromkeys(owners))
            if tree not in self._ended and (bound := self._broken(limits, tree, processes, len(owners))):
                self._ended.add(tree)
                yield Runaway(tree, bound)
            for process in processes if tree in self._ended else ():
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(process.pidfd, signal.SIGKILL)

    def _broken(self, limits: SetBounds, tree: str, processes: Sequence[Process], threads: int) -> str:
        if threads > limits.threads:
            return "threads"
        on_disk = _used_on(self.disks[tree]) if tree in self.disks else 0
        # The quick count has a page once for each process that shares it, so the slow one has the last word.
        if not self._broken_by(limits, on_disk + sum(map(_resident, processes))):
            return ""
        return self._broken_by(limits, on_disk + sum(map(_own_share, processes)))

    def _broken_by(self, limits: SetBounds, held: int) -> str:
        if held > limits.memory:
            return "memory"
        is_large = held > self._machine * _LARGE_SHARE
        return (
            "machine" if is_large and _bytes_in("/proc/meminfo", "MemAvailable") < self._machine * _LAST_SHARE else ""
        )


def _resident(process: Process) -> int:
    try:
        return int(read_text(f"/proc/{process.pid}/statm").split()[1]) * _PAGE
    except OSError:
        return 0


def _own_share(process: Process) -> int:
    """Without the pages of files, which the kernel can take back."""
    try:
        return _bytes_in(f"/proc/{process.pid}/smaps_rollup", "Pss_Anon", "Pss_Shmem")
    except OSError:
        return 0


def _used_on(folder: str) -> int:
    try:
        disk = os.statvfs(folder)
    except OSError:
        return 0
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def _bytes_in(path: str, *names: str) -> int:
    fields = read_fields(path)
    return sum(int(fields.get(name, "0").removesuffix("kB")) for name in names) * 1024
