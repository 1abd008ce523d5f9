"""Tries the whole method on one small process, in a few milliseconds."""

import os
import signal
import socket
import time
from contextlib import suppress
from typing import NoReturn

from spotdrill.tracer import kernel, seccomp
from spotdrill.tracer.machine import ARCHITECTURE, ARCHITECTURES
from spotdrill.tracer.messages import Adopt, Adopted, Look, Report, decode, encode
from spotdrill.tracer.server import Tracer

_SET_PTRACER, _ANYONE = 0x59616D61, -1
_NAP_SECONDS = 3600
_LONGEST_TRIAL = 20


def obstacle() -> str:
    """Why processes cannot be put on the clock here. Empty if they can. The caller must have only one thread."""
    if ARCHITECTURE not in ARCHITECTURES:
        return f"{ARCHITECTURE} is not an architecture that it knows"
    ours, theirs = socket.socketpair()
    if (tracer := os.fork()) == 0:
        ours.close()
        _trace(theirs)
    theirs.close()
    gate, their_gate = socket.socketpair()
    if (sleeper := os.fork()) == 0:
        ours.close()
        gate.close()
        _sleep(their_gate)
    their_gate.close()
    try:
        ours.settimeout(_LONGEST_TRIAL)
        gate.settimeout(_LONGEST_TRIAL)
        return _try(ours, gate, sleeper)
    except OSError as error:
        return f"a trial of it failed ({error})"
    finally:
        for child in (tracer, sleeper):
            os.kill(child, signal.SIGKILL)
        for child in (tracer, sleeper):
            os.waitpid(child, 0)
        ours.close()
        gate.close()


def wait_to_be_adopted(gate: socket.socket) -> None:
    """In the process to be traced. It sends a byte when it is ready, and is sent one when it has been adopted."""
    _let_any_tracer_in(True)
    gate.send(b".")
    if not gate.recv(1):
        raise ConnectionAbortedError("it was not adopted")
    _let_any_tracer_in(False)
    seccomp.install()


def _let_any_tracer_in(is_open: bool) -> None:
    """Many distributions let a process be traced only by its ancestors, unless it says otherwise."""
    with suppress(OSError):  # this kernel has no such rule
        kernel.prctl(_SET_PTRACER, _ANYONE if is_open else 0)


def _try(line: socket.socket, gate: socket.socket, sleeper: int) -> str:
    gate.recv(1)
    with line.makefile("rb") as answers:
        line.sendall(encode(Adopt("trial", sleeper)))
        answer = decode(answers.readline() or encode(Adopted("", "the tracer did not start")))
        if isinstance(answer, Adopted) and answer.error:
            return f"this machine refuses it ({answer.error})"
        gate.send(b".")
        known = None
        while True:
            line.sendall(encode(Look(0, known, "skip", _NAP_SECONDS)))
            report = decode(answers.readline() or encode(answer))
            if not isinstance(report, Report) or not report.trees or report.skipped > 2 * _NAP_SECONDS:
                break
            known = report.picture
    return "" if (verdict := gate.recv(1000)) == b"." else f"a trial of it failed ({verdict.decode() or 'no answer'})"


def _trace(line: socket.socket) -> NoReturn:
    try:
        Tracer(line.fileno(), line.fileno()).serve()
    except Exception as error:
        line.sendall(encode(Adopted("", str(error))))
    finally:
        os._exit(0)


def _sleep(gate: socket.socket) -> NoReturn:
    try:
        wait_to_be_adopted(gate)
        os.close(kernel.copy_descriptor(os.pidfd_open(os.getpid()), gate.fileno()))
        os.stat("/proc/self/timers")
        began = time.time(), time.monotonic()
        time.sleep(_NAP_SECONDS)
        has_slept = min(time.time() - began[0], time.monotonic() - began[1]) >= _NAP_SECONDS - 1
        gate.send(b"." if has_slept else b"the clock did not move")
    except OSError as error:
        gate.send(str(error).encode())
    finally:
        os._exit(0)
