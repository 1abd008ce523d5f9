"""Timers that outlast the call that set them. The kernel's own is left disarmed, and the tracer rings in its place."""

import fcntl
import os
import signal
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spotdrill.tracer import kernel
from spotdrill.tracer.timers import Timer, Timers
from spotdrill.tracer.tracees import Detour, Thread, parse_fields, read_fields, read_text
from spotdrill.tracer.vdso import SECOND, ZEROS, Offsets

CALLS = ("alarm", "setitimer", "getitimer", "timer_settime", "timer_gettime", "timerfd_settime", "timerfd_gettime")
_SET_TICKS = 0x40085400  # TFD_IOC_SET_TICKS

Key = tuple[int, str, int]  # the process, the kind of timer, and which of them


class Bell(NamedTuple):
    clock: int
    ring: Callable[[int], None]  # given how many times the timer has run out


class Alarms:
    def __init__(self, offsets: Offsets, timers: Timers) -> None:
        self._offsets = offsets
        self._timers = timers
        self._intervals: dict[Key, int] = {}

    def begin(self, thread: Thread, name: str, arguments: Sequence[int]) -> Detour | None:
        if name == "alarm":
            return self._alarm(thread, arguments[0] % 2**32)
        process, which = thread.process, kernel.as_int(arguments[0])
        kind, unit = ("itimer", 1000) if name.endswith("itimer") else (name.partition("_")[0], 1)
        key, bell = (process.pid, kind, which), _BELLS[kind](process.pid, which)
        if bell is None or self._offsets.of(bell.clock) is None:
            return None

        def tell(address: int, result: int) -> int:
            if result == 0 and address:
                process.write_time(address, unit, self._intervals.get(key, 0))
                process.write_time(address + 16, unit, self._left(key, unit))
            return result

        if "get" in name:
            return Detour(lambda result: tell(arguments[1], result))
        new = 1 if kind == "itimer" else 2
        interval, value = (process.read_time(arguments[new] + at, unit) if arguments[new] else 0 for at in (0, 16))
        if min(interval, value) < 0:
            return None
        is_a_moment = kind != "itimer" and arguments[1] & 1
        length = max(1, self._offsets.until(value, bell.clock)) if value and is_a_moment else value

        def finish(result: int) -> int:
            if tell(arguments[new + 1], result) == 0:
                self._set(key, thread, self._offsets.now() + length if length else None, interval)
            return result

        return Detour(finish, new, process.stub + ZEROS)

    def forget(self, pid: int) -> None:
        for key in [key for key in self._intervals if key[0] == pid]:
            self._cancel(key)

    def _alarm(self, thread: Thread, seconds: int) -> Detour:
        key = (thread.process.pid, "itimer", signal.ITIMER_REAL)

        def finish(_: int) -> int:
            left = self._left(key, 1)
            self._set(key, thread, self._offsets.now() + seconds * SECOND if seconds else None, 0)
            return max((left + SECOND // 2) // SECOND, left > 0)

        return Detour(finish, 0, 0)

    def _left(self, key: Key, least: int) -> int:
        """Never zero while it is armed, which would say that it is not."""
        return max(least, timer.deadline - self._offsets.now()) if (timer := self._timers.get(key)) else 0

    def _cancel(self, key: Key) -> None:
        self._timers.pop(key, None)
        self._intervals.pop(key, None)

    def _set(self, key: Key, thread: Thread, deadline: int | None, interval: int) -> None:
        if deadline is None:
            self._cancel(key)
            return

        def fire() -> None:
            self._cancel(key)
            if bell := _BELLS[key[1]](key[0], key[2]):  # it may have been deleted or closed
                times = 1 + (self._offsets.now() - deadline) // interval if interval else 1
                self._set(key, thread, deadline + times * interval if interval else None, interval)
                bell.ring(times)

        self._timers[key], self._intervals[key] = Timer(deadline, thread, fire), interval


def _interval_timer(pid: int, which: int) -> Bell | None:
    return Bell(1, lambda _: os.kill(pid, signal.SIGALRM)) if which == signal.ITIMER_REAL else None


def _posix_timer(pid: int, which: int) -> Bell | None:
    entries = (parse_fields(f"ID:{entry}") for entry in f"\n{read_text(f'/proc/{pid}/timers')}".split("\nID:")[1:])
    if not (timer := next((entry for entry in entries if int(entry["ID"]) == which), None)):
        return None
    number, value = timer["signal"].split("/")
    how, target = timer["notify"].split("/")
    thread = int(target.removeprefix("tid.")) if target.startswith("tid.") else None

    def ring(times: int) -> None:
        if how != "none":
            kernel.send_timer_signal(pid, thread, int(number), which, min(times - 1, 2**31 - 1), int(value, 16))

    return Bell(int(timer["ClockID"]), ring)


def _timer_descriptor(pid: int, descriptor: int) -> Bell | None:
    try:
        timer = read_fields(f"/proc/{pid}/fdinfo/{descriptor}")
    except FileNotFoundError:
        return None

    def ring(times: int) -> None:
        pidfd = os.pidfd_open(pid)
        try:
            with open(kernel.copy_descriptor(pidfd, descriptor), "rb", buffering=0) as copy:
                fcntl.ioctl(copy, _SET_TICKS, struct.pack("Q", int(timer["ticks"]) + times))
        finally:
            os.close(pidfd)

    return Bell(int(timer["clockid"]), ring) if "ticks" in timer else None


_BELLS = {"itimer": _interval_timer, "timer": _posix_timer, "timerfd": _timer_descriptor}
