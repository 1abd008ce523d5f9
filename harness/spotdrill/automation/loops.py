"""Tells automation that feeds on its own events from automation that is merely busy."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from spotdrill.clock import Clock
from spotdrill.history import automation_events, ecs_events, events
from spotdrill.history.event import Event

_USUAL_DEPTH = 3  # an event, the event of its handler's call, and a message about that
_MOST_ECHOES = 100
_MOST_ROUNDS = 20
_SAME_ROUND_SECONDS = 5
_CALM_SECONDS = 1800


@dataclass(eq=False, slots=True)
class Chain:
    """All that follows directly from one event, alarm or tick."""

    began: float
    from_cluster: bool
    echoes: int = 0


@dataclass(frozen=True, slots=True)
class Origin:
    by: str
    chain: Chain
    depth: int = 0

    def then(self, by: str) -> "Origin":
        return Origin(by, self.chain, self.depth + 1)

    def named(self, by: str) -> "Origin":
        return Origin(by, self.chain, self.depth)


class LoopWatch:
    """Halts the automation when it finds a loop, and records why."""

    def __init__(self, clock: Clock, record: Callable[[Event], None]) -> None:
        self.is_halted = False  # nothing more is delivered, and no handler gets another turn
        self._clock, self._record = clock, record
        self._rounds = Counter[str]()
        self._last_round: dict[str, float] = {}
        self._started: set[str] = set()

    def watch(self, event: Event) -> None:
        if isinstance(event, events.FaultFired | ecs_events.DroughtEnded | ecs_events.Scaled):
            self._rounds.clear()
        elif isinstance(event, ecs_events.TaskChanged) and event.last_status == "ACTIVATING":
            self._started.add(event.service)

    def check_delivery(self, origin: Origin) -> None:
        origin.chain.echoes += origin.depth >= _USUAL_DEPTH
        if origin.chain.echoes > _MOST_ECHOES:
            self._halt(origin, f"fired over {_MOST_ECHOES} times on events that the automation itself had just caused")

    def check_change(self, origin: Origin, service: str, in_drought: bool) -> None:
        """A slower loop goes through the scheduler: each change brings tasks whose events bring the next change."""
        now = self._clock.now()
        gap = now - self._last_round.get(service, -_CALM_SECONDS)
        # Asking again and again for Spot that is not there is the point of a fallback, and ends with the drought.
        is_retry = in_drought and service not in self._started
        if not origin.chain.from_cluster or gap < _SAME_ROUND_SECONDS or is_retry:
            return
        self._started.discard(service)
        self._last_round[service] = now
        self._rounds[service] = 1 if gap >= _CALM_SECONDS else self._rounds[service] + 1
        if self._rounds[service] > _MOST_ROUNDS:
            problem = f"replaced the tasks of {service} over {_MOST_ROUNDS} times, with no new fault to answer"
            self._halt(origin, problem)

    def _halt(self, origin: Origin, problem: str) -> None:
        if not self.is_halted:
            self.is_halted = True
            self._record(automation_events.AutomationLooped(self._clock.now(), origin.by, f"{origin.by} {problem}"))
