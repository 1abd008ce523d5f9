"""One scenario's tracer: it takes the harness's orders, fires the timers that are due, and jumps where it may."""

import os
import resource
import select
import time
from contextlib import suppress

from spotdrill.tracer import kernel
from spotdrill.tracer.bounds import PERIOD, Bounds
from spotdrill.tracer.messages import (
    Adopt,
    Adopted,
    Answer,
    GoOn,
    Look,
    Mark,
    Report,
    SetBounds,
    SetDate,
    SetFrozen,
    SetStrict,
    Stay,
    decode,
    encode,
)
from spotdrill.tracer.quiet import Quiet
from spotdrill.tracer.stops import Stops
from spotdrill.tracer.vdso import SECOND

# A thread that blocks with no timeout does not stop for the tracer, so it has to look: less often as time goes on.
_SOONEST_LOOK, _LATEST_LOOK = SECOND // 16_000, SECOND // 50
# How long a strict clock keeps a timer waiting for threads that are at work.
_PATIENCE, _CPU_PATIENCE = 2 * SECOND, SECOND // 4
_SET_TIMER_SLACK = 29


class Tracer:
    def __init__(self, orders: int, answers: int) -> None:
        self._orders, self._answers = orders, answers
        self._unread = b""
        self._children = kernel.watch_children()
        self._stops = Stops()
        self._offsets, self._timers = self._stops.offsets, self._stops.timers
        self._quiet = Quiet(self._stops)
        self._bounds = Bounds(self._stops)
        self._skipped = 0
        self._look: Look | None = None
        self._look_ends = 0
        self._stirred_at = 0
        self._held_since: int | None = None
        self._is_strict = False
        self._is_patient = False
        self._cpu_when_due: int | None = None
        self._peers_told = self._obstacles_told = 0

    def serve(self) -> None:
        """Until the harness hangs up. The kernel kills every traced process when this one ends."""
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        kernel.prctl(_SET_TIMER_SLACK, 1000)
        while True:
            pause = min(self._step(), PERIOD)
            for runaway in self._bounds.enforce():
                self._send(runaway)
            while self._stops.sockets.dialling:
                self._send(self._stops.sockets.dialling.pop(0))
            ready = select.select([self._orders, self._children], [], [], pause / SECOND)[0]
            if self._children in ready:
                os.read(self._children, 128)
            if self._orders in ready and not self._take_orders():
                return

    def _step(self) -> int:
        """Returns the time until it has more to do."""
        stops = self._stops
        if has_stirred := stops.handle_waiting():
            self._stirred_at = time.monotonic_ns()
        pause = self._fire_due()
        if stops.held and self._look and self._waits_for_spinners():
            return min(pause, _SOONEST_LOOK)
        if has_stirred and not stops.held:
            pause = min(pause, _SOONEST_LOOK)  # the thread that was let go is still on the CPU
        elif self._look and pause:
            pause = min(pause, self._pursue(self._look))
        stops.let_go()
        self._held_since = None
        return pause

    def _waits_for_spinners(self) -> bool:
        """All must be held at once for a look to find them still."""
        self._held_since = self._held_since or time.monotonic_ns()
        is_one_loose = any(
            thread.is_spinning and tid not in self._stops.held for tid, thread in self._stops.threads.items()
        )
        return is_one_loose and time.monotonic_ns() - self._held_since < _LATEST_LOOK

    def _take_orders(self) -> bool:
        more = os.read(self._orders, 65536)
        *lines, self._unread = (self._unread + more).split(b"\n")
        for order in map(decode, lines):
            match order:
                case Adopt():
                    self._adopt(order)
                case GoOn():
                    self._stops.let_dial(order.thread)
                    self._stirred_at = time.monotonic_ns()
                case SetBounds():
                    self._bounds.limits = order
                case SetDate():
                    self._offsets.wall = round(order.shift * SECOND) + self._skipped
                    self._stops.publish()
                case SetStrict():
                    self._is_strict = order.is_on
                    self._renew_patience()
                case Stay():
                    self._report(order.number, is_quiet=False)
                case Look():
                    self._look, self._look_ends = order, self._offsets.now() + round(order.seconds * SECOND)
                    self._stirred_at = time.monotonic_ns()
                    self._quiet.distrust_spinners()
                case Mark() | SetFrozen():
                    self._tend_container(order)
        return bool(more)

    def _tend_container(self, order: Mark | SetFrozen) -> None:
        raise NotImplementedError

    def _adopt(self, order: Adopt) -> None:
        self._stops.sockets.adopt(order)
        if order.disk:
            self._bounds.disks[order.tree] = f"/proc/{order.pid}/root{order.disk}"
        try:
            self._stops.adopt(order.tree, order.pid)
        except OSError as error:
            self._send(Adopted(order.tree, str(error)))
        else:
            self._send(Adopted(order.tree, ""))

    def _fire_due(self) -> int:
        """Returns the time until it has more to do."""
        now, pause = self._offsets.now(), 60 * SECOND
        for key, timer in list(self._timers.items()):
            if timer.deadline > now:
                pause = min(pause, timer.deadline - now)
            elif timer.is_brief or not self._keeps_waiting(now - timer.deadline):
                self._fire(key)
                pause = 0
            else:
                pause = min(pause, _LATEST_LOOK)
        return pause

    def _keeps_waiting(self, lateness: int) -> bool:
        if self._is_patient:
            cpu = self._stops.cpu()
            self._cpu_when_due = self._cpu_when_due or cpu
            self._is_patient = lateness < _PATIENCE and cpu - self._cpu_when_due < _CPU_PATIENCE
        return self._is_patient

    def _renew_patience(self) -> None:
        self._is_patient, self._cpu_when_due = self._is_strict, None

    def _fire(self, key: object) -> None:
        with suppress(OSError):  # its process is ending
            self._timers.pop(key).fire()
        self._stirred_at = time.monotonic_ns()
        self._quiet.distrust_spinners()

    def _pursue(self, look: Look) -> int:
        """Returns the time until it has more to do."""
        is_quiet = self._quiet.look()
        has_used_its_cpu = look.most_cpu is not None and self._stops.cpu() >= look.most_cpu * SECOND
        if has_used_its_cpu or (is_quiet and self._quiet.picture != look.known):
            self._report(look.number, is_quiet)
            return _LATEST_LOOK
        pause = min(max((time.monotonic_ns() - self._stirred_at) // 2, _SOONEST_LOOK), _LATEST_LOOK)
        return min(pause, self._let_time_pass(look)) if is_quiet and look.way != "still" else pause

    def _let_time_pass(self, look: Look) -> int:
        self._renew_patience()
        now = self._offsets.now()
        if look.way == "suspend":
            self._jump(0, max(0, self._look_ends - now))
            self._report(look.number, is_quiet=True)
            return 0
        timers = {key: timer for key, timer in self._timers.items() if timer.deadline <= self._look_ends}
        if look.only_parents:
            timers = {key: timer for key, timer in timers.items() if timer.thread.process.has_children()}
        first = min(timers, key=lambda key: timers[key].deadline, default=None)
        goal = self._look_ends if first is None else timers[first].deadline
        if goal > now:
            if look.way == "flow":
                return goal - now
            ahead = min(max(goal - now, round(look.slack * SECOND)), self._look_ends - now)
            self._jump(ahead, ahead)
        if first is None:
            self._report(look.number, is_quiet=True)
        else:
            self._fire(first)
        return _SOONEST_LOOK

    def _jump(self, steady: int, wall: int) -> None:
        self._offsets.steady += steady
        self._offsets.wall += wall
        self._skipped += wall
        self._stops.publish()

    def _report(self, number: int, is_quiet: bool) -> None:
        stops, quiet, self._look = self._stops, self._quiet, None
        peers, obstacles = list(stops.sockets.peers), list(stops.obstacles)
        self._send(
            Report(
                number,
                self._skipped / SECOND,
                stops.cpu() / SECOND,
                quiet.picture if is_quiet else None,
                quiet.links,
                quiet.trees,
                sorted(stops.writers),
                peers[self._peers_told :],
                obstacles[self._obstacles_told :],
            )
        )
        stops.writers.clear()
        self._peers_told, self._obstacles_told = len(peers), len(obstacles)

    def _send(self, answer: Answer) -> None:
        line = encode(answer)
        while line:
            line = line[os.write(self._answers, line) :]
