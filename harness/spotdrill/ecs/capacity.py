"""What Fargate can launch: where, and how fast."""

import math
from collections.abc import Sequence

from spotdrill.clock import Clock
from spotdrill.history.ecs_events import DroughtBegan, DroughtEnded
from spotdrill.history.store import Recorder
from spotdrill.spec.service import Provider

_LAUNCH_BURST = 100
_LAUNCHES_PER_SECOND = 20


class Capacity:
    def __init__(self, zones: Sequence[str], clock: Clock, recorder: Recorder) -> None:
        self.zones = zones
        self._clock = clock
        self._recorder = recorder
        self.dry_until = dict.fromkeys(zones, -math.inf)
        self._last_launch = -math.inf

    def begin_drought(self, zones: Sequence[str], seconds: float | None) -> None:
        now = self._clock.now()
        end = math.inf if seconds is None else now + seconds
        for zone in zones:
            self.dry_until[zone] = max(self.dry_until[zone], end)
        self._recorder.record(DroughtBegan(now, tuple(zones), seconds))
        if seconds is not None:
            self._clock.call_at(end, lambda: self._end_drought(end))

    @property
    def drought_ends_at(self) -> float | None:
        end = max(self.dry_until.values())
        return end if end > self._clock.now() else None

    def open_zones(self, provider: Provider) -> Sequence[str]:
        now = self._clock.now()
        return self.zones if provider == "FARGATE" else [zone for zone in self.zones if self.dry_until[zone] <= now]

    def take_launch_slot(self) -> float:
        """How long the launch rate makes one more task wait."""
        now = self._clock.now()
        earliest = now - (_LAUNCH_BURST - 1) / _LAUNCHES_PER_SECOND
        self._last_launch = max(self._last_launch + 1 / _LAUNCHES_PER_SECOND, earliest)
        return max(0.0, self._last_launch - now)

    def _end_drought(self, end: float) -> None:
        # A later drought may have taken over some of the zones.
        if zones := tuple(zone for zone in self.zones if self.dry_until[zone] == end):
            self._recorder.record(DroughtEnded(self._clock.now(), zones))
