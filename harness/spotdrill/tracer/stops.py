"""Follows every thread of the adopted trees, and acts each time that one stops for the tracer."""

import errno
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from spotdrill.tracer import alarms, kernel, readings, sockets
from spotdrill.tracer.kernel import registers
from spotdrill.tracer.machine import ARGUMENT_REGISTERS, NAMES, NUMBER_REGISTER, RESULT_REGISTER
from spotdrill.tracer.timers import Timers
from spotdrill.tracer.tracees import Detour, Process, Thread, read_fields
from spotdrill.tracer.vdso import Offsets, Vdso
from spotdrill.tracer.waits import WAITS, Waits

_OPTIONS = 0x10009F  # kill them when the tracer ends; report the filter, exec, clone, vfork, fork and a call's end
_ALL_THREADS = 0x40000000
_BIRTHS, _EXEC, _FILTER, _PAUSE = (1, 2, 3), 4, 7, 128
_CALL_ENDED = signal.SIGTRAP | 0x80
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
_MOST_STOPS = 200  # at a time, so that orders and timers get their turn

Handler = Callable[[Thread, str, Sequence[int]], Detour | None]


class Stops:
    def __init__(self) -> None:
        self.offsets = Offsets()
        self.timers: Timers = {}
        self.processes: dict[int, Process] = {}
        self.threads: dict[int, Thread] = {}
        self.sockets = sockets.Sockets(self.processes)
        self.writers: set[str] = set()
        self.obstacles: dict[tuple[str, str], None] = {}
        self.timed_out: set[int] = set()  # threads interrupted for a socket's timeout
        self.held: set[int] = set()  # spinning threads, stopped for as long as a look takes
        self.at_doors: set[int] = set()  # threads stopped until the harness is ready for their connection
        self._ended_cpu = 0
        self._vdso = Vdso()
        self._waits = Waits(self.offsets, self.timers)
        self._alarms = alarms.Alarms(self.offsets, self.timers)
        self._handlers: dict[str, Handler] = {
            **dict.fromkeys(WAITS, self._waits.begin),
            **dict.fromkeys(alarms.CALLS, self._alarms.begin),
            **dict.fromkeys(sockets.CALLS, self.sockets.begin),
            **dict.fromkeys(readings.CALLS, partial(readings.shift_reading, self.offsets)),
            "restart_syscall": self._waits.resume,
            "ptrace": lambda thread, *_: self._note_obstacle(thread.process, "uses ptrace itself"),
        }

    def adopt(self, tree: str, pid: int) -> None:
        kernel.ptrace(kernel.SEIZE, pid, 0, _OPTIONS)
        self._patch(self._add(pid, tree).process)

    def publish(self) -> None:
        offsets = self.offsets.packed()
        for process in self.processes.values():
            with suppress(OSError):  # it is ending
                process.write(process.stub, offsets)

    def cpu(self) -> int:
        return self._ended_cpu + sum(thread.cpu() for thread in self.threads.values())

    def let_go(self) -> None:
        while self.held:
            with suppress(ProcessLookupError):
                kernel.ptrace(kernel.UNTIL_CALL_ENDS, self.held.pop())

    def let_dial(self, tid: int) -> None:
        if tid in self.at_doors:
            self.at_doors.remove(tid)
            with suppress(ProcessLookupError):
                kernel.ptrace(kernel.UNTIL_CALL_ENDS, tid)

    def handle_waiting(self) -> bool:
        """Returns whether any thread had stopped or ended."""
        count = 0
        # All are collected before any goes on. The kernel lists the newest first, and they would starve the rest.
        while count < _MOST_STOPS and (waiting := list(iter(_next_stop, (0, 0)))):
            count += len(waiting)
            for tid, status in waiting:
                if os.WIFSTOPPED(status):
                    self._handle(tid, status >> 16, os.WSTOPSIG(status))
                else:
                    self._drop(tid)
        return count > 0

    def _handle(self, tid: int, event: int, number: int) -> None:
        request = kernel.LISTEN if event == _PAUSE and number != signal.SIGTRAP else kernel.CONTINUE
        passed_on = 0 if event or number == _CALL_ENDED else number
        thread = self.threads.get(tid)
        try:
            thread = thread or self._add(tid, "")  # it may stop before its parent tells of it
            if event == _FILTER:
                self._begin_call(thread)
                if thread.is_spinning and tid in self.timers:
                    self.held.add(tid)
                    return
                if self.sockets.dialling and self.sockets.dialling[-1].thread == tid:
                    self.at_doors.add(tid)
                    return
                request = kernel.UNTIL_CALL_ENDS if thread.detour else request
            elif number == _CALL_ENDED:
                self._end_call(thread)
            elif event in _BIRTHS:
                self._note_birth(kernel.event_message(tid), thread.process.tree)
            elif event == _EXEC:
                self._note_exec(thread)
            elif event == _PAUSE and tid in self.timed_out:
                self._time_out_socket(tid)
            elif passed_on in _FAULTS and _is_fatal(tid, passed_on):
                # A traced PID 1 cannot die of a fault, and would repeat it for ever. Untraced, it repeats it once.
                request = kernel.DETACH
                self._drop(tid, has_ended=False)
        except PermissionError:
            self._note_obstacle(thread.process if thread else None, "runs a program that cannot be traced")
        except OSError:
            pass  # it was killed meanwhile, or gave an address that the kernel will refuse too
        with suppress(ProcessLookupError):
            kernel.ptrace(request, tid, 0, passed_on)

    def _begin_call(self, thread: Thread) -> None:
        kernel.load_registers(thread.tid)
        name, arguments = NAMES.get(registers[NUMBER_REGISTER], ""), [registers[at] for at in ARGUMENT_REGISTERS]
        handler = self._handlers.get(name)  # a filter of the program's own may stop other calls
        with suppress(OverflowError):
            thread.detour = detour = handler(thread, name, arguments) if handler else None
            if detour and detour.argument is not None:
                thread.replaced = arguments[detour.argument]
                registers[ARGUMENT_REGISTERS[detour.argument]] = detour.replacement
                kernel.store_registers(thread.tid)

    def _end_call(self, thread: Thread) -> None:
        detour, thread.detour = thread.detour, None
        if detour:
            kernel.load_registers(thread.tid)
            result = registers[RESULT_REGISTER]
            if detour.argument is not None:
                registers[ARGUMENT_REGISTERS[detour.argument]] = thread.replaced
            try:
                result = detour.finish(result)
            finally:
                registers[RESULT_REGISTER] = result
                kernel.store_registers(thread.tid)

    def _time_out_socket(self, tid: int) -> None:
        self.timed_out.discard(tid)
        kernel.load_registers(tid)
        if registers[RESULT_REGISTER] == -errno.EINTR:
            registers[RESULT_REGISTER] = -errno.EAGAIN
            kernel.store_registers(tid)

    def _note_birth(self, tid: int, tree: str) -> None:
        (self.threads.get(tid) or self._add(tid, tree)).process.tree = tree

    def _note_exec(self, thread: Thread) -> None:
        """It has a new memory and a fresh vDSO, and the id of its process whichever thread it was."""
        pid, old = thread.tid, thread.process
        for tid in [tid for tid, other in self.threads.items() if other.process is old]:
            self._drop(tid, has_ended=False)
        self.writers.add(old.tree)
        self.processes.pop(pid).close()
        self._patch(self._add(pid, old.tree).process)

    def _patch(self, process: Process) -> None:
        try:
            self._vdso.patch(process.memory, process.vdso)
        except OSError:
            self._note_obstacle(process, "runs a program that cannot be traced")
        else:
            process.write(process.stub, self.offsets.packed())

    def _add(self, tid: int, tree: str) -> Thread:
        status = read_fields(f"/proc/{tid}/status")
        if int(status["TracerPid"]) != os.getpid():
            raise ProcessLookupError
        if not (process := self.processes.get(pid := int(status["Tgid"]))):
            parent = self.processes.get(int(status["PPid"]))
            process = self.processes[pid] = Process(pid, tree or (parent.tree if parent else ""), self._vdso.stub_at)
            with suppress(OSError):  # it may have been forked just before a jump
                process.write(process.stub, self.offsets.packed())
        thread = self.threads[tid] = Thread(tid, process)
        return thread

    def _drop(self, tid: int, has_ended: bool = True) -> None:
        self.timers.pop(tid, None)
        self._waits.paused.pop(tid, None)
        self.timed_out.discard(tid)
        self.held.discard(tid)
        self.at_doors.discard(tid)
        if thread := self.threads.pop(tid, None):
            self._ended_cpu += thread.cpu()
            thread.close()
            self.writers.add(thread.process.tree)
        if has_ended and (process := self.processes.pop(tid, None)):
            self._alarms.forget(tid)
            process.close()

    def _note_obstacle(self, process: Process | None, what: str) -> None:
        self.obstacles[process.tree if process else "", what] = None


def _next_stop() -> tuple[int, int]:
    try:
        return os.waitpid(-1, os.WNOHANG | _ALL_THREADS)
    except ChildProcessError:
        return 0, 0


def _is_fatal(tid: int, number: int) -> bool:
    is_caught = int(read_fields(f"/proc/{tid}/status")["SigCgt"], 16) >> number - 1 & 1
    return not is_caught and kernel.signal_is_from_kernel(tid)
