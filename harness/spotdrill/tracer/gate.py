"""Holds a container before its program's first instruction, and then starts that program on the clock.

The gate is the entry point: a copy of a dynamic loader, told to load a named pipe that nobody writes to. A loader needs
no library and no shell, and it touches neither signals nor the environment. The tracer has the waiting process install
the filter and exec the words that follow, so the program keeps that process's id.
"""

import errno
import os
import signal
import struct
import time
from collections.abc import Iterator

from spotdrill.tracer import kernel, seccomp
from spotdrill.tracer.machine import ARGUMENT_REGISTERS, IS_ARM, NUMBER_REGISTER, NUMBERS, RESULT_REGISTER
from spotdrill.tracer.messages import GATE
from spotdrill.tracer.tracees import Process, read_text

_LOADER, _PIPE = GATE
_LOADER_ADDRESS = 7  # AT_BASE
_COUNTER_REGISTER, _CALL_SIZE = (32, 4) if IS_ARM else (16, 2)
_CHOICE_REGISTER = NUMBER_REGISTER if IS_ARM else RESULT_REGISTER  # says which call to make
_CALL_STOP, _EXEC_STOP = signal.SIGTRAP | 0x80, signal.SIGTRAP | 4 << 8
_WORD = struct.Struct("Q")
_ROOM = 16384  # of unused stack, for the filter or a path
_LONGEST_WAIT = 30
_NOT_HERE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES)
_EXPLANATIONS = {
    errno.ENOENT: "no such program in the image, or its interpreter is missing",
    errno.EACCES: "it is not an executable file",
    errno.ENOEXEC: "it is no program for this architecture, and has no `#!` line",
}


class CannotStartError(Exception):
    """It would not have started without the gate either."""


def build() -> None:
    """From the loader of this very process."""
    with open("/proc/self/auxv", "rb") as vector:
        address = dict(struct.iter_unpack("QQ", vector.read()))[_LOADER_ADDRESS]
    mappings = (line.split() for line in read_text("/proc/self/maps").splitlines())
    if not (paths := [fields[-1] for fields in mappings if int(fields[0].partition("-")[0], 16) == address]):
        raise OSError("its Python is not dynamically linked")
    with open(paths[0], "rb") as loader, open(_LOADER, "wb") as copy:
        copy.write(loader.read())
    os.mkfifo(_PIPE)
    os.chmod(_LOADER, 0o555)
    os.chmod(_PIPE, 0o444)


def turn_away() -> None:
    """Whatever still waits reads an empty file, and exits."""
    os.close(os.open(_PIPE, os.O_RDWR))


def find(root: int) -> int:
    """The process that waits at the gate: `root`, or its child if it is Docker's init.

    Only this run's containers have this very file, which proves that the process is ours.
    """
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        for pid in (root, *map(int, read_text(f"/proc/{root}/task/{root}/children").split())):
            if os.path.samefile(f"/proc/{pid}/exe", _LOADER) and _is_opening(pid):
                return pid
        time.sleep(0.001)
    raise TimeoutError("it did not reach its entry point")


def _is_opening(pid: int) -> bool:
    number = read_text(f"/proc/{pid}/syscall").split()[0]
    return number in (str(NUMBERS["openat"]), str(NUMBERS.get("open")))


class Gate:
    """Of a process that waits there, and has been adopted."""

    def __init__(self, process: Process) -> None:
        self._process, self._pid = process, process.pid
        kernel.ptrace(kernel.INTERRUPT, self._pid)
        self._next_stop()
        kernel.load_registers(self._pid)
        # The kernel on ARM has already stepped back, to make the call again.
        self._instruction = kernel.registers[_COUNTER_REGISTER] - (0 if IS_ARM else _CALL_SIZE)
        self._scratch = int(read_text(f"/proc/{self._pid}/syscall").split()[-2], 16) // 16 * 16 - _ROOM
        # The stack begins with the count of the arguments, then their addresses, a zero, and the environment's.
        stack = int(read_text(f"/proc/{self._pid}/stat").rpartition(") ")[2].split()[25])
        (count,) = _WORD.unpack(process.read(stack, _WORD.size))
        self._arguments = stack + (1 + len(GATE)) * _WORD.size
        self._environment = stack + (count + 2) * _WORD.size

    def open(self, has_init: bool) -> None:
        """It is left stopped at its exec, which the tracer then handles like any other."""
        self._install_filter()
        program = self._strings("cmdline")[len(GATE)]
        problem = errno.ENOENT
        for path in self._places_of(program):
            result = self._execute(path, self._arguments)
            if result == errno.ENOEXEC and has_init:  # Docker's init takes such a file for a script
                result = self._execute_script(path)
            if not result:
                return
            if result not in (errno.ENOENT, errno.ENOTDIR):
                problem = result
            if result not in _NOT_HERE:
                break
        reason = _EXPLANATIONS.get(problem, os.strerror(problem))
        raise CannotStartError(f"`{program.decode(errors='replace')}`: {reason}")

    def _install_filter(self) -> None:
        steps = seccomp.program()
        self._process.write(self._scratch, struct.pack("HP", len(steps) // 8, self._scratch + 16) + steps)
        if self._call("prctl", seccomp.SET_SECCOMP, seccomp.FILTER_MODE, self._scratch):
            self._call("prctl", seccomp.SET_NO_NEW_PRIVILEGES, 1)
            if problem := self._call("prctl", seccomp.SET_SECCOMP, seccomp.FILTER_MODE, self._scratch):
                raise OSError(problem, os.strerror(problem))

    def _strings(self, name: str) -> list[bytes]:
        with open(f"/proc/{self._pid}/{name}", "rb") as file:
            return file.read().split(b"\0")

    def _places_of(self, program: bytes) -> Iterator[bytes]:
        if b"/" in program:
            yield program
            return
        search = next((entry[5:] for entry in self._strings("environ") if entry.startswith(b"PATH=")), b"")
        yield from (os.path.join(folder or b".", program) for folder in search.split(b":"))

    def _execute(self, path: bytes, arguments: int) -> int:
        self._process.write(self._scratch, path[: _ROOM // 4] + b"\0")
        return self._call("execve", self._scratch, arguments, self._environment)

    def _execute_script(self, path: bytes) -> int:
        """The shell's name takes the place of the gate's last word."""
        script, arguments = self._scratch + _ROOM // 2, self._arguments - _WORD.size
        self._process.write(script, path + b"\0")
        self._process.write(arguments, _WORD.pack(self._scratch) + _WORD.pack(script))
        return self._execute(b"/bin/sh", arguments)

    def _call(self, name: str, *arguments: int) -> int:
        """Has the process make a system call. Returns the number of its error, or zero."""
        registers = kernel.registers
        kernel.load_registers(self._pid)
        for place, value in zip(ARGUMENT_REGISTERS, (*arguments, 0, 0, 0, 0), strict=False):
            registers[place] = value
        registers[_CHOICE_REGISTER], registers[_COUNTER_REGISTER] = NUMBERS[name], self._instruction
        kernel.store_registers(self._pid)
        edges = 0  # it stops as the call begins, and again as it ends
        while edges < 2:
            kernel.ptrace(kernel.UNTIL_CALL_ENDS, self._pid)
            if (stop := self._next_stop()) == _EXEC_STOP:
                return 0
            edges += stop == _CALL_STOP
        kernel.load_registers(self._pid)
        return -int(registers[RESULT_REGISTER])

    def _next_stop(self) -> int:
        """It only peeks, so that an exec or a death is still there for the tracer's loop."""
        news = os.waitid(os.P_PID, self._pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if news is None or news.si_code != os.CLD_TRAPPED:
            raise CannotStartError("it was killed as it started")
        return news.si_status
