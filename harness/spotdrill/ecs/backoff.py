"""The scheduler's growing pauses between attempts that fail."""

from collections.abc import Callable

from spotdrill.clock import Clock, Timer
from spotdrill.spec.assumptions import Assumptions


class Backoff:
    def __init__(self, clock: Clock, assume: Assumptions, longest: float, retry: Callable[[], object]) -> None:
        self.failures = 0
        self._clock = clock
        self._assume = assume
        self._longest = longest
        self._retry = retry
        self._pause = 0.0
        self._timer: Timer | None = None

    @property
    def is_waiting(self) -> bool:
        return self._timer is not None

    def fail(self) -> None:
        """Tasks that fail together count as one attempt."""
        if self._timer is None:
            self.failures += 1
            self._pause = min(self._pause * self._assume.retry_factor or self._assume.retry_first, self._longest)
            self._timer = self._clock.call_later(self._pause, self._end_wait)

    def reset(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self.failures, self._pause, self._timer = 0, 0.0, None

    def _end_wait(self) -> None:
        self._timer = None
        self._retry()
