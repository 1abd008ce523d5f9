"""Notices when spotdrill itself does not run, as after Ctrl-Z or on a starved machine, while its workers may."""

import asyncio
import time
from typing import TYPE_CHECKING

from spotdrill.driver.pause_effects import Pause, PauseEffects
from spotdrill.history.event import Event
from spotdrill.history.events import Ended
from spotdrill.history.store import read_history

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill

_BEAT_SECONDS = 0.05
_SHORTEST_PAUSE = 0.1
_LONG_PAUSE = 2.0  # enough for a worker's own timers, which no history shows, to change what it does


class PauseWatch:
    """Ends a drill as broken if a pause may have changed its verdict, so that its history says so."""

    def __init__(self, drill: "Drill") -> None:
        self._drill = drill
        self._effects = PauseEffects(drill.testbed, drill.ledger)
        self._doubt: str | None = None
        drill.background.spawn(self._watch())

    @property
    def calls_for_another_run(self) -> bool:
        return self._doubt is not None or any(pause.seconds >= _LONG_PAUSE for pause in self._effects.pauses)

    async def _watch(self) -> None:
        drill = self._drill
        await drill.is_up.wait()
        self._seen = self._readings()
        drill.recorder.subscribe(self._on_event)
        try:
            while drill.is_standing or not self._doubt:  # whoever works a testbed by hand keeps it to the end
                await asyncio.sleep(_BEAT_SECONDS)
                self._look()
        finally:  # cancelled once the tasks are gone, and before the history ends
            if drill.is_wrapping_up and not self._doubt:
                self._doubt = self._effects.at_the_end(lambda: read_history(drill.folder / "history.jsonl"))
            if self._doubt:
                drill.abort("broke", self._explanation())

    def _on_event(self, event: Event) -> None:
        """After a pause, an event may come before the next beat does."""
        if not isinstance(event, Ended):
            self._look()
            self._doubt = self._doubt or self._effects.of(event)

    def _look(self) -> None:
        (was_at, real_before, cpu_before), self._seen = self._seen, self._readings()
        _, real, cpu = self._seen
        # Time spent on its own work would be spent again in another run.
        if (seconds := real - real_before - (cpu - cpu_before)) > _SHORTEST_PAUSE:
            self._effects.add(Pause(was_at, was_at + real - real_before, seconds))

    def _readings(self) -> tuple[float, float, float]:
        return self._drill.clock.now(), time.monotonic(), time.thread_time()

    def _explanation(self) -> str:
        seconds = sum(pause.seconds for pause in self._effects.pauses)
        return (
            f"spotdrill itself was paused or starved for {seconds:.1f}s, which may be why {self._doubt}. "
            "Run it again, unpaused or on a quieter machine."
        )
