"""The calls to Linux that Python has no function for."""

import ctypes
import os
import signal
import socket
import struct

from spotdrill.tracer.machine import NUMBERS

CONTINUE, DETACH, UNTIL_CALL_ENDS = 7, 17, 24
_EVENT_MESSAGE, _SIGNAL_INFO, _GET_REGISTERS, _SET_REGISTERS = 0x4201, 0x4202, 0x4204, 0x4205
SEIZE, INTERRUPT, LISTEN = 0x4206, 0x4207, 0x4208
_FROM_A_TIMER = -2

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long] * 4
_libc.prctl.argtypes = _libc.syscall.argtypes = [ctypes.c_long] * 5

# Of the thread that was last loaded. One buffer serves, as stops are handled one at a time.
registers = (ctypes.c_long * 34)()
_vector = (ctypes.c_long * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def ptrace(request: int, thread: int, address: int = 0, data: int = 0) -> None:
    _checked(_libc.ptrace(request, thread, address, data))


def prctl(option: int, first: int, second: int = 0) -> None:
    _checked(_libc.prctl(option, first, second, 0, 0))


def load_registers(thread: int) -> None:
    ptrace(_GET_REGISTERS, thread, 1, ctypes.addressof(_vector))


def store_registers(thread: int) -> None:
    ptrace(_SET_REGISTERS, thread, 1, ctypes.addressof(_vector))


def event_message(thread: int) -> int:
    message = ctypes.c_long()
    ptrace(_EVENT_MESSAGE, thread, 0, ctypes.addressof(message))
    return message.value


def signal_is_from_kernel(thread: int) -> bool:
    info = (ctypes.c_int * 32)()
    ptrace(_SIGNAL_INFO, thread, 0, ctypes.addressof(info))
    return bool(info[2] > 0)


def send_timer_signal(process: int, thread: int | None, number: int, timer: int, overruns: int, value: int) -> None:
    info = ctypes.create_string_buffer(struct.pack("iii4xiiQ", number, 0, _FROM_A_TIMER, timer, overruns, value), 128)
    if thread is None:
        _checked(_libc.syscall(NUMBERS["rt_sigqueueinfo"], process, number, ctypes.addressof(info), 0))
    else:
        _checked(_libc.syscall(NUMBERS["rt_tgsigqueueinfo"], process, thread, number, ctypes.addressof(info)))


def copy_descriptor(pidfd: int, descriptor: int) -> int:
    return _checked(_libc.syscall(NUMBERS["pidfd_getfd"], pidfd, descriptor, 0, 0))


def copy_socket(pidfd: int, descriptor: int) -> socket.socket:
    """Close it at once: while the copy is open, the owner's close does not hang up."""
    copy = copy_descriptor(pidfd, descriptor)
    try:
        return socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        raise


def watch_children() -> int:
    """A descriptor that is readable once a traced thread has stopped or ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    mask = ctypes.create_string_buffer(struct.pack("Q", 1 << signal.SIGCHLD - 1), 128)
    return _checked(_libc.signalfd(-1, mask, os.O_CLOEXEC))


def as_int(register: int) -> int:
    """An `int` argument, whose register's upper half may hold anything."""
    return (register + 2**31) % 2**32 - 2**31
