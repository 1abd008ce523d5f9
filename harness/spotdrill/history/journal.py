"""A history as it is being written."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec

from spotdrill.clock import Clock
from spotdrill.history.event import Event
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import Recorder

P = ParamSpec("P")


class Journal(Recorder):
    """A recorder with the clock that dates its events, and the ledger that they add up to so far."""

    def __init__(self, clock: Clock, ledger: Ledger, path: Path | None, scrub: Callable[[Event], Event] | None) -> None:
        super().__init__(path, scrub)
        self.clock, self.ledger = clock, ledger
        self.subscribe(ledger.apply)  # first, so that every other listener finds the ledger up to date

    def note(self, kind: Callable[Concatenate[float, P], Event], /, *fields: P.args, **named: P.kwargs) -> None:
        """Record an event that happens now."""
        self.record(kind(self.clock.now(), *fields, **named))
