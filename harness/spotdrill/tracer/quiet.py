"""Whether every traced thread sleeps, and what the harness must know about them before time may pass."""

import socket
from functools import partial

from spotdrill.tracer import kernel
from spotdrill.tracer.messages import Link
from spotdrill.tracer.sockets import timeout_of
from spotdrill.tracer.stops import Stops
from spotdrill.tracer.timers import Timer
from spotdrill.tracer.tracees import Thread

_SOCKET_TIMEOUTS = {
    **dict.fromkeys(("read", "readv", "recvfrom", "recvmsg", "accept", "accept4"), socket.SO_RCVTIMEO),
    **dict.fromkeys(("write", "writev", "sendto", "sendmsg"), socket.SO_SNDTIMEO),
}
_TURNS_IN_VAIN = 3


class Quiet:
    def __init__(self, stops: Stops) -> None:
        self.picture = 0
        self.links: list[Link] = []
        self.trees: list[str] = []
        self._stops = stops
        self._news = 0
        self._last_busy: Thread | None = None
        self._surroundings: object = None
        self._turns_in_vain = 0

    def look(self) -> bool:
        """True if there was a moment at which all slept. It brings the picture up to date."""
        try:
            return self._look()
        except OSError:  # a thread has ended
            self._last_busy = None
            return False

    def _look(self) -> bool:
        stops, suspect = self._stops, self._last_busy
        if suspect and stops.threads.get(suspect.tid) is suspect and suspect.wants_cpu():
            return False
        if stops.at_doors or any(timer.is_brief for timer in stops.timers.values()):
            return False
        threads = list(stops.threads.values())
        before = [thread.runs() for thread in threads]
        self._last_busy = next((thread for thread in threads if thread.wants_cpu()), None)
        if self._last_busy:
            return False
        for thread, runs in zip(threads, before, strict=True):
            if thread.asleep_at != runs and not self._has_gone_to_sleep(thread, runs):
                return False
        # Had one run meanwhile, it might have woken another that was already counted as asleep. So might a packet,
        # which is why the bytes are counted first, and the threads are asked once more.
        links = stops.sockets.links()
        if links is None or (links != self.links and any(thread.wants_cpu() for thread in threads)):
            return False
        if [thread.runs() for thread in threads] != before or stops.handle_waiting():
            return False
        if stops.held:
            still = [runs for thread, runs in zip(threads, before, strict=True) if thread.tid not in stops.held]
            if not self._has_spun_in_vain((still, links, stops.offsets.wall)):
                return False
        self._draw(links)
        return True

    def distrust_spinners(self) -> None:
        """Something may have happened that they have yet to see, such as a signal."""
        self._turns_in_vain = 0

    def _has_spun_in_vain(self, surroundings: object) -> bool:
        """A spinning thread counts as asleep once it has gone round with nothing changing. It does between looks."""
        self._turns_in_vain = self._turns_in_vain + 1 if surroundings == self._surroundings else 0
        self._surroundings = surroundings
        return self._turns_in_vain >= _TURNS_IN_VAIN

    def _has_gone_to_sleep(self, thread: Thread, runs: bytes) -> bool:
        if not (call := thread.blocked_in()):
            return False
        stops, process, (name, descriptor) = self._stops, thread.process, call
        stops.sockets.note_awake(process)
        # A write that waits for room in a terminal has not been counted yet.
        if process.has_written() or name.startswith("write"):
            stops.writers.add(process.tree)
        if not thread.detour:
            stops.timers.pop(thread.tid, None)
            option = _SOCKET_TIMEOUTS.get(name)
            if option and (timeout := timeout_of(process, kernel.as_int(descriptor), option)):
                stops.timers[thread.tid] = Timer(stops.offsets.now() + timeout, thread, partial(self._expire, thread))
        thread.asleep_at = runs
        return True

    def _expire(self, thread: Thread) -> None:
        if thread.runs() == thread.asleep_at:  # or it is no longer in that call
            self._stops.timed_out.add(thread.tid)
            kernel.ptrace(kernel.INTERRUPT, thread.tid)

    def _draw(self, links: list[Link]) -> None:
        stops = self._stops
        trees = sorted({process.tree for process in stops.processes.values()})
        news = stops.sockets.dials + len(stops.obstacles)
        if stops.writers or (links, trees, news) != (self.links, self.trees, self._news):
            self.picture += 1
            self.links, self.trees, self._news = links, trees, news
