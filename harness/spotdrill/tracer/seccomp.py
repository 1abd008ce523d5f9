"""The filter that stops a thread for the tracer. Every call that has nothing to do with time runs at full speed."""

import ctypes
import errno
import struct

from spotdrill.tracer import kernel
from spotdrill.tracer.machine import AUDIT_ARCHITECTURE, NUMBERS
from spotdrill.tracer.vdso import MARK
from spotdrill.tracer.waits import FUTEX_WAITS, MILLISECONDS, WAITS

SET_SECCOMP, SET_NO_NEW_PRIVILEGES, FILTER_MODE = 22, 38, 2
_LOAD, _AND, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06
_ALWAYS = (
    *("restart_syscall", "time", "connect", "listen", "ptrace"),
    *("alarm", "setitimer", "getitimer", "timer_settime", "timer_gettime", "timerfd_settime", "timerfd_gettime"),
)

Code = list[bytes]


def _step(operation: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> Code:
    return [struct.pack("HBBI", operation, skip_if_so, skip_if_not, value)]


_ALLOW, _TRACE = _step(_RETURN, 0x7FFF0000), _step(_RETURN, 0x7FF00000)
_UNSUPPORTED = _step(_RETURN, 0x50000 | errno.ENOSYS)


def install() -> None:
    """On the calling thread and all that it starts. Its timed calls fail unless a tracer has adopted it."""
    code = ctypes.create_string_buffer(steps := program())
    header = ctypes.create_string_buffer(struct.pack("HP", len(steps) // 8, ctypes.addressof(code)))
    try:
        kernel.prctl(SET_SECCOMP, FILTER_MODE, ctypes.addressof(header))
    except PermissionError:  # without privilege, a process must first give up setuid programs
        kernel.prctl(SET_NO_NEW_PRIVILEGES, 1)
        kernel.prctl(SET_SECCOMP, FILTER_MODE, ctypes.addressof(header))


def program() -> bytes:
    rules = dict.fromkeys(_ALWAYS, _TRACE)
    for name in ("clock_gettime", "gettimeofday"):
        rules[name] = _argument(5) + _step(_IF_EQUAL, MARK, 1) + _TRACE + _ALLOW
    for name, kind in WAITS.items():
        rules[name] = _if_positive(kind.timeout) if kind.unit == MILLISECONDS else _if_given(kind.timeout)
    rules["futex"] = _argument(1) + _step(_AND, 0x7F) + _only_for(FUTEX_WAITS) + rules["futex"]
    rules["sendto"] = _if_given(4)  # musl asks a name server without connecting
    rules["io_uring_setup"] = _UNSUPPORTED  # its timeouts cannot be seen, and runtimes do without it
    code = _step(_LOAD, 4) + _only_for((AUDIT_ARCHITECTURE,)) + _step(_LOAD, 0)
    for name, rule in rules.items():
        if name in NUMBERS:
            code += _step(_IF_EQUAL, NUMBERS[name], 0, len(rule)) + rule
    return b"".join(code + _ALLOW)


def _argument(index: int, upper_half: bool = False) -> Code:
    return _step(_LOAD, 16 + 8 * index + 4 * upper_half)


def _only_for(values: tuple[int, ...]) -> Code:
    tests = (_step(_IF_EQUAL, value, len(values) - place)[0] for place, value in enumerate(values))
    return [*tests, *_ALLOW]


def _if_positive(index: int) -> Code:
    return _argument(index) + _step(_IF_EQUAL, 0, 2) + _step(_IF_ANY_BIT, 1 << 31, 1) + _TRACE + _ALLOW


def _if_given(index: int) -> Code:
    lower = _argument(index) + _step(_IF_EQUAL, 0, 0, 2)
    return lower + _argument(index, upper_half=True) + _step(_IF_EQUAL, 0, 1) + _TRACE + _ALLOW
