"""Notices when spotdrill itself does not run, as after Ctrl-Z or on a starved machine, while its workers may."""

import asyncio
import time
from collections.abc import Callable

from spotdrill.driver.pause_effects import Pause, PauseEffects
from spotdrill.history.event import Event
from spotdrill.history.events import Ended
from spotdrill.history.journal import Journal
from spotdrill.history.store import History
from spotdrill.spec.testbed import Testbed

_BEAT_SECONDS = 0.05
_SHORTEST_PAUSE = 0.1
_LONG_PAUSE = 2.0  # enough for a worker's own timers, which no history shows, to change what it does


class PauseWatch:
    def __init__(self, testbed: Testbed, journal: Journal) -> None:
        self._journal = journal
        self._effects = PauseEffects(testbed, journal.ledger)
        self._effect: str | None = None  # the first thing that a pause may have caused

    @property
    def calls_for_another_run(self) -> bool:
        return self._effect is not None or any(pause.seconds >= _LONG_PAUSE for pause in self._effects.pauses)

    @property
    def doubt(self) -> str | None:
        seconds = sum(pause.seconds for pause in self._effects.pauses)
        return self._effect and (
            f"spotdrill itself was paused or starved for {seconds:.1f}s, which may be why {self._effect}. "
            "Run it again, unpaused or on a quieter machine."
        )

    async def until_in_doubt(self, goes_on: Callable[[], bool]) -> None:
        self._seen = self._readings()
        self._journal.subscribe(self._on_event)
        while goes_on() or not self._effect:
            await asyncio.sleep(_BEAT_SECONDS)
            self._look()

    def look_back(self, read_history: Callable[[], History]) -> None:
        """For effects that show only once the scenario is over."""
        self._effect = self._effect or self._effects.at_the_end(read_history)

    def _on_event(self, event: Event) -> None:
        """After a pause, an event may come before the next beat does."""
        if not isinstance(event, Ended):
            self._look()
            self._effect = self._effect or self._effects.of(event)

    def _look(self) -> None:
        (was_at, real_before, cpu_before), self._seen = self._seen, self._readings()
        _, real, cpu = self._seen
        # Time spent on its own work would be spent again in another run.
        if (seconds := real - real_before - (cpu - cpu_before)) > _SHORTEST_PAUSE:
            self._effects.add(Pause(was_at, was_at + real - real_before, seconds))

    def _readings(self) -> tuple[float, float, float]:
        return self._journal.clock.now(), time.monotonic(), time.thread_time()
