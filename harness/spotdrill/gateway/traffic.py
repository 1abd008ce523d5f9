"""What is on its way between the callers, the gateway and the dependencies. Time must not jump over any of it."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from spotdrill.gateway.caller import Call
from spotdrill.tracer.messages import Link

# In real seconds. After that, a connection with the counts of one that was closed is taken for another's.
_LONGEST_HANG_UP = 2


@dataclass(eq=False, slots=True)
class Line:
    """The harness's end of a connection, with its counts of bytes."""

    place: int  # the port of the endpoint or the dependency that it serves
    received: int = 0
    sent: int = 0
    has_call: bool = False
    is_mid_request: bool = False

    def fits(self, link: Link) -> bool:
        return link.sent == self.received and link.received in (None, self.sent)


class Traffic:
    def __init__(self) -> None:
        self.places: dict[int, int] = {}  # by each port that a task could ever dial to reach the harness
        self.off_clock: dict[int, str] = {}  # those that lead to an untraced dependency, each with its name and why
        self.calls: set[Call] = set()
        self.lines: set[Line] = set()  # from callers
        self.onward: set[Line] = set()  # to traced dependencies, for tasks
        self._hung_up: deque[tuple[float, Line]] = deque(maxlen=100)

    @property
    def has_unanswered_call(self) -> bool:
        return any(not call.is_parked for call in self.calls)

    def hang_up(self, line: Line) -> None:
        if line in self.onward:
            self.onward.remove(line)
            self._hung_up.append((time.monotonic() + _LONGEST_HANG_UP, line))

    def agrees_with(self, links: Iterable[Link]) -> bool:
        """Whether the other ends' own counts show that every byte has arrived, both ways, and every hang-up too."""
        lines, onward = set(self.lines), set(self.onward)
        # A link that gives no count of what it received fits more lines, so it chooses last.
        for link in sorted(links, key=lambda link: link.received is None):
            if link.is_accepted:  # by a dependency, whose other clients are no business of the harness's
                if fitting := next((line for line in onward if line.fits(link)), None):
                    onward.remove(fitting)
                elif any(line.fits(link) and time.monotonic() < until for until, line in self._hung_up):
                    return False
            elif place := self.places.get(link.port):
                fits = [line for line in lines if line.place == place and line.fits(link)]
                if not fits or (chosen := max(fits, key=lambda line: line.has_call)).is_mid_request:
                    return False
                lines.remove(chosen)
        return not onward and not any(line.has_call or line.is_mid_request for line in lines)
