"""What runs in the helper container, which sees all the processes of the engine's machine.

With `stand-by` it builds the gate, answers with its process id and any obstacle, and keeps the container up until the
harness hangs up. With `trace` it is one scenario's tracer.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from spotdrill.tracer import gate, trial
from spotdrill.tracer.messages import GATE, Adopt, Adopted, Mark, SetFrozen
from spotdrill.tracer.server import Tracer
from spotdrill.tracer.stops import Stops


class ContainerTracer(Tracer):
    """It adopts a container only if that waits at this run's gate, and a process only if the harness started it."""

    def __init__(self, orders: int, answers: int) -> None:
        super().__init__(orders, answers)
        self._terminals: dict[str, int] = {}  # only paths: an open terminal would keep a container's output from ending

    def _adopt(self, order: Adopt) -> None:
        if order.is_process:
            super()._adopt(order)
            return
        sockets = self._stops.sockets
        sockets.adopt(order)
        # A service may have knocked at this one while it still waited.
        sockets.peers = {peer: None for peer in sockets.peers if peer.host not in order.hosts}
        try:
            self._admit(order.tree, order.pid)
        except (OSError, gate.CannotStartError) as error:
            self._send(Adopted(order.tree, str(error), isinstance(error, gate.CannotStartError)))
        else:
            self._send(Adopted(order.tree, ""))

    def _admit(self, tree: str, root: int) -> None:
        waiting = gate.find(root)
        self._forget_ended_terminals()
        self._terminals[tree] = os.open(f"/proc/{waiting}/fd/1", os.O_PATH)
        for pid in {root, waiting}:  # Docker's init needs no filter, but time must wait while it passes a signal on
            self._stops.adopt(tree, pid)
        try:
            gate.Gate(self._stops.processes[waiting]).open(has_init=waiting != root)
        except (OSError, gate.CannotStartError):
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._stops.processes[waiting].pidfd, signal.SIGKILL)
            raise

    def _forget_ended_terminals(self) -> None:
        for tree in self._terminals.keys() - {process.tree for process in self._stops.processes.values()}:
            os.close(self._terminals.pop(tree))

    def _tend_container(self, order: Mark | SetFrozen) -> None:
        if isinstance(order, SetFrozen):
            for process in self._stops.processes.values():
                if process.tree == order.tree:
                    process.is_frozen = order.is_on
        elif order.tree in self._terminals:
            path = f"/proc/self/fd/{self._terminals[order.tree]}"
            # If the container has ended, its exit takes the place of the mark.
            with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb") as terminal:
                terminal.write(order.text.encode())


def _gate_obstacle() -> str:
    """Takes one process through the gate, as far as its exec."""
    stops = Stops()
    with subprocess.Popen([*GATE, sys.executable], stdin=subprocess.DEVNULL) as waiting:
        try:
            stops.adopt("trial", gate.find(waiting.pid))
            gate.Gate(stops.processes[waiting.pid]).open(has_init=False)
        except (OSError, gate.CannotStartError) as error:
            return f"a trial of it failed ({error})"
        finally:
            os.kill(waiting.pid, signal.SIGKILL)
    return ""


def _stand_by() -> None:
    try:
        gate.build()
    except OSError as error:
        sys.exit(str(error))
    try:
        print(os.getpid(), trial.obstacle() or _gate_obstacle(), flush=True)
        sys.stdin.read()
    finally:
        gate.turn_away()


if __name__ == "__main__":
    if sys.argv[1] == "trace":
        ContainerTracer(sys.stdin.fileno(), sys.stdout.fileno()).serve()
    else:
        _stand_by()
