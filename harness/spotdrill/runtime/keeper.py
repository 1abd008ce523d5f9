"""Starts process trees for the harness, and ends them when the harness goes, however it goes.

It runs as a program of its own, with the standard library alone. For each tree it forks a shepherd, which makes its
namespaces, forks the command as PID 1, and reports on a socket. The socket closing is the order to kill.
It forks each scenario's tracer too.
"""

import json
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

if __name__ == "__main__":  # it runs without site-packages, which are slow to load
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))

from spotdrill.runtime.fence import disk, namespaces
from spotdrill.runtime.fence.namespaces import libc
from spotdrill.runtime.fence.network import Inside

MS_NOSUID_NODEV_NOEXEC = 0xE
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
IS_LINUX = sys.platform.startswith("linux")

Duties = dict[int, Callable[[], None]]  # what to do when each descriptor can be read


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    control.set_inheritable(False)
    can_isolate = sys.argv[2] == "isolate" and IS_LINUX and _works(namespaces.unshare, namespaces.PROCESSES)
    can_fence = can_isolate and _works(_fence_in, {"isolate": True, "home": "/dev/shm", "private": []}, control)
    obstacle = _obstacle_to_tracing() if sys.argv[3] == "trace" else "it was not asked for"
    _report(control, {"isolates": can_isolate, "fences": can_fence, "obstacle": obstacle})
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while fds := socket.recv_fds(control, 1, 4)[1]:
        _start(fds, can_isolate, control)


def _start(fds: list[int], can_isolate: bool, control: socket.socket) -> None:
    try:
        if os.fork() == 0:
            control.close()
            _trace(fds[0]) if len(fds) == 1 else _shepherd(fds, can_isolate)
    finally:
        for fd in fds:
            os.close(fd)


def _obstacle_to_tracing() -> str:
    if not IS_LINUX:
        return "it needs Linux"
    from spotdrill.tracer.trial import obstacle

    return obstacle()


def _trace(line: int) -> NoReturn:
    from spotdrill.tracer.server import Tracer

    try:
        Tracer(line, line).serve()
    finally:
        os._exit(0)


def _works(action: Callable[..., object], *arguments: object) -> bool:
    if (pid := os.fork()) == 0:
        try:
            action(*arguments)
            os._exit(0)
        except OSError:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _fence_in(request: dict[str, Any], supply: socket.socket | None) -> tuple[Duties, list[str]]:
    """With a `supply`, the tree gets a network of its own. Also returns the folders that could not be made its own."""
    sockets = disk.unix_sockets() if request["private"] else []
    namespaces.unshare(namespaces.PROCESSES * request["isolate"] | namespaces.NETWORK * bool(supply))
    if not (supply or request["private"]):
        return {}, []
    store = disk.make_store(request["home"])
    duties = Inside(supply, store, lambda fds: _start(fds, False, supply)).duties if supply else {}
    return duties, disk.cover(request["private"], request["shared"] + sockets, store) if request["private"] else []


def _shepherd(fds: list[int], can_isolate: bool) -> NoReturn:
    try:
        for fd in fds:
            os.set_inheritable(fd, False)
        line = socket.socket(fileno=fds[0])
        request = json.loads(line.makefile("rb").readline())
        isolated = can_isolate and request["isolate"]
        supply = socket.socket(fileno=fds[3]) if fds[3:] else None
        try:
            duties, uncovered = _fence_in(request, supply) if isolated or supply else ({}, [])
        except OSError as error:
            _report(line, {"error": f"it cannot be fenced in ({error})"})
            raise
        if IS_LINUX and not isolated:
            libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        failure, report_failure = os.pipe()
        gate, their_gate = socket.socketpair()
        if (pid := os.fork()) == 0:
            gate.close()
            _become(request, fds[1], fds[2], isolated, report_failure, their_gate)
        for fd in (report_failure, fds[1], fds[2], their_gate.detach()):
            os.close(fd)
        with gate:
            if gate.recv(1):
                _report(line, {"pid": pid, "error": ""})
                _next_of([line.fileno()], duties)
                gate.send(_next_byte(line))
        _report(line, {"pid": pid, "error": os.read(failure, 4096).decode(), "uncovered": uncovered})
        code = _wait(pid, line, woken, duties)
        if not isolated:
            _kill_survivors(pid)
        _report(line, {"code": code})
    finally:
        os._exit(0)


def _report(line: socket.socket, news: dict[str, Any]) -> None:
    with suppress(OSError):  # the harness has gone, and the tree must still be ended
        line.sendall(json.dumps(news).encode() + b"\n")


def _next_byte(line: socket.socket) -> bytes:
    try:
        return line.recv(1)
    except OSError:
        return b""  # as if the harness had hung up


def _next_of(awaited: list[int], duties: Duties) -> int:
    while True:
        for ready in select.select([*awaited, *duties], [], [])[0]:
            if ready in awaited:
                return ready
            with suppress(OSError):  # whoever asked has gone
                duties[ready]()


def _wait(pid: int, line: socket.socket, woken: int, duties: Duties) -> int:
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            return _exit_code(status)
        if ended:
            continue
        if _next_of([line.fileno(), woken], duties) != woken:
            os.kill(pid, signal.SIGKILL)
            while (last := os.waitpid(-1, 0))[0] != pid:  # a PID 1 ends only once the rest of its namespace is reaped
                pass
            return _exit_code(last[1])
        os.read(woken, 4096)


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else code


def _kill_survivors(group: int) -> None:
    """With no namespace to do it: each process as it falls to this subreaper, or else the group."""
    try:
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as file:
                for child in file.read().split():
                    os.kill(int(child), signal.SIGKILL)
            os.waitpid(-1, 0)
    except ChildProcessError:
        pass
    except OSError:  # there is no /proc. A group's id is not reused while it has a member
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _become(
    request: dict[str, Any], stdout: int, stderr: int, isolated: bool, report_failure: int, gate: socket.socket
) -> NoReturn:
    try:
        signal.set_wakeup_fd(-1)
        # A shell or nohup above the harness may have left signals ignored, and a task would inherit that.
        for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.setsid()
        if IS_LINUX:
            libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if isolated:
            libc.mount(b"proc", b"/proc", b"proc", MS_NOSUID_NODEV_NOEXEC, None)  # refused in some containers
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        os.chdir(request["cwd"])
        with gate:
            if request["gate"] == "traced":
                from spotdrill.tracer.trial import wait_to_be_adopted

                wait_to_be_adopted(gate)
            elif request["gate"] and not (gate.send(b".") and gate.recv(1)):
                os._exit(127)
        if request["init"]:
            _fork_under_init(report_failure)
        os.execvpe(request["command"][0], request["command"], request["env"])
    except (OSError, ValueError) as error:
        os.write(report_failure, str(getattr(error, "strerror", error)).encode())
    finally:
        os._exit(127)


def _fork_under_init(report_failure: int) -> None:
    """Returns in the child. The parent does as `docker run --init`: it passes signals on and reaps."""
    everything = signal.valid_signals()
    signal.signal(signal.SIGCHLD, lambda *_: None)  # or macOS discards it
    signal.pthread_sigmask(signal.SIG_BLOCK, everything)
    if (child := os.fork()) == 0:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        return
    os.close(report_failure)
    while True:
        if (number := signal.sigwait(everything)) != signal.SIGCHLD:
            os.kill(child, number)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                os._exit(_exit_code(ended[1]))


if __name__ == "__main__":
    main()
