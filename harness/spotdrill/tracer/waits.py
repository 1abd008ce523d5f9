"""Calls that wait with a timeout. The kernel is told to wait for ever, and the tracer ends the call at its deadline."""

import errno
import time
from collections.abc import Sequence
from typing import NamedTuple

from spotdrill.tracer import kernel
from spotdrill.tracer.machine import IS_ARM
from spotdrill.tracer.timers import Timer, Timers
from spotdrill.tracer.tracees import Detour, Thread, read_fields
from spotdrill.tracer.vdso import FOREVER, ZEROS, Offsets

MILLISECONDS, MICROSECONDS = 10**6, 10**3


class Kind(NamedTuple):
    timeout: int  # which argument it is
    result: int = 0  # when the time runs out
    unit: int = 1  # of the timeout's fraction; milliseconds are given as they are, and the others by address
    rest: int | None = None  # the argument that is told how much time was left


WAITS = {
    "clock_nanosleep": Kind(2, rest=3),
    "epoll_pwait": Kind(3, unit=MILLISECONDS),
    "epoll_pwait2": Kind(3),
    "epoll_wait": Kind(3, unit=MILLISECONDS),
    "futex": Kind(3, -errno.ETIMEDOUT),
    "futex_wait": Kind(4, -errno.ETIMEDOUT),
    "futex_waitv": Kind(3, -errno.ETIMEDOUT),
    "io_getevents": Kind(4),
    "mq_timedreceive": Kind(4, -errno.ETIMEDOUT),
    "mq_timedsend": Kind(4, -errno.ETIMEDOUT),
    "nanosleep": Kind(0, rest=1),
    "poll": Kind(2, unit=MILLISECONDS),
    "ppoll": Kind(2, rest=2),
    "pselect6": Kind(4, rest=4),
    "rt_sigtimedwait": Kind(2, -errno.EAGAIN),
    "select": Kind(4, unit=MICROSECONDS, rest=4),
    "semtimedop": Kind(3, -errno.EAGAIN),
}
_WAIT, _LOCK_PI, _ON_WALL_CLOCK = 0, 6, 256
FUTEX_WAITS = (_WAIT, 9, _LOCK_PI, 11, 13)

_RESUMABLE = -516  # the kernel may go on with it through restart_syscall
_INTERRUPTED = (-errno.EINTR, -512, -513, -514, _RESUMABLE)
_EVENT_SIZE, _WRITABLE = 16 if IS_ARM else 12, 4  # of epoll
_BRIEF = MILLISECONDS
_MOST_BRIEF_WAITS = 100  # in a row; after that they are the thread's way to sleep


class Wait:
    def __init__(self, waits: "Waits", thread: Thread, name: str, arguments: Sequence[int], deadline: int) -> None:
        self.arguments = arguments
        self._waits = waits
        self._thread = thread
        self._name = name
        self._deadline = deadline
        self._has_timed_out = False

    def begin(self, is_brief: bool = False) -> None:
        self._waits.timers[self._thread.tid] = Timer(self._deadline, self._thread, self._time_out, is_brief)

    def finish(self, result: int) -> int:
        waits, thread, kind = self._waits, self._thread, WAITS[self._name]
        waits.timers.pop(thread.tid, None)
        has_timed_out = self._has_timed_out and result in _INTERRUPTED
        is_cut_short = result in _INTERRUPTED and not has_timed_out
        if kind.rest is not None and self.arguments[kind.rest] and (is_cut_short or kind.rest == kind.timeout):
            left = max(0, self._deadline - waits.offsets.now())
            thread.process.write_time(self.arguments[kind.rest], kind.unit, left)
        self._count_idle_turn(result)
        if has_timed_out and "select" in self._name:
            self._clear_sets()
        if is_cut_short and result == _RESUMABLE:
            waits.paused[thread.tid] = self
        return kind.result if has_timed_out else result

    def _time_out(self) -> None:
        self._has_timed_out = True
        kernel.ptrace(kernel.INTERRUPT, self._thread.tid)

    def _count_idle_turn(self, result: int) -> None:
        thread, events = self._thread, b""
        if result > 0 and self._name.startswith("epoll"):
            events = thread.process.read(self.arguments[1], result * _EVENT_SIZE)
            if any(flags != _WRITABLE for flags in events[::_EVENT_SIZE]):
                events = b""
        thread.idle_turns = thread.idle_turns + 1 if events and events == thread.ready_events else 0
        thread.ready_events = events

    def _clear_sets(self) -> None:
        count = kernel.as_int(self.arguments[0])
        if count > 64:  # a caller may name more descriptors than its sets hold, as the kernel stops at its table's end
            count = min(count, int(read_fields(f"/proc/{self._thread.tid}/status")["FDSize"]))
        for address in filter(None, self.arguments[1:4]):
            self._thread.process.write(address, bytes((count + 63) // 64 * 8))


class Waits:
    def __init__(self, offsets: Offsets, timers: Timers) -> None:
        self.offsets = offsets
        self.timers = timers
        self.paused: dict[int, Wait] = {}

    def begin(self, thread: Thread, name: str, arguments: Sequence[int]) -> Detour | None:
        kind, process, clock = WAITS[name], thread.process, _clock_of_deadline(name, arguments)
        self.paused.pop(thread.tid, None)
        if name == "clock_nanosleep" and self.offsets.of(kernel.as_int(arguments[0])) is None:
            return None
        if kind.unit == MILLISECONDS:
            length = kernel.as_int(arguments[kind.timeout]) * MILLISECONDS
        elif (length := process.read_time(arguments[kind.timeout], kind.unit)) <= 0:
            return None
        if clock is not None and (length := self.offsets.until(length, clock)) <= 0:
            return Detour(lambda result: result, kind.timeout, process.stub + ZEROS)
        thread.brief_waits = thread.brief_waits + 1 if length < _BRIEF else 0
        wait = Wait(self, thread, name, arguments, self.offsets.now() + length)
        wait.begin(is_brief=0 < thread.brief_waits <= _MOST_BRIEF_WAITS)
        # A call that has a timeout answers a signal differently, so it keeps one unless the kernel would write to it.
        forever = -1 if kind.unit == MILLISECONDS else 0 if kind.rest == kind.timeout else process.stub + FOREVER
        return Detour(wait.finish, kind.timeout, forever)

    def resume(self, thread: Thread, name: str, arguments: Sequence[int]) -> Detour | None:
        wait = self.paused.pop(thread.tid, None)
        if wait is None or wait.arguments[1:] != arguments[1:]:  # then it is some call with no timeout that resumes
            return None
        wait.begin()
        return Detour(wait.finish)


def _clock_of_deadline(name: str, arguments: Sequence[int]) -> int | None:
    """None if the timeout is a length of time."""
    match name:
        case "futex" if (operation := arguments[1] & 0x7F) != _WAIT:
            is_a_date = arguments[1] & _ON_WALL_CLOCK or operation == _LOCK_PI
            return time.CLOCK_REALTIME if is_a_date else time.CLOCK_MONOTONIC
        case "clock_nanosleep" if arguments[1] & 1:
            return kernel.as_int(arguments[0])
        case "futex_wait" | "futex_waitv":
            return kernel.as_int(arguments[WAITS[name].timeout + 1])
        case "mq_timedreceive" | "mq_timedsend":
            return time.CLOCK_REALTIME
    return None
