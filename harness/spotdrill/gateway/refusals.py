"""Records the errors that callers meet and no fault caused, within limits."""

from spotdrill.gateway.caller import Caller
from spotdrill.history import events
from spotdrill.sqs.queue import Context

_KEPT = 5  # of each kind, for each caller
_KEPT_KINDS = 20


class Refusals:
    def __init__(self, context: Context) -> None:
        self._context = context

    def record(self, caller: Caller, action: str, error: str) -> bool:
        """False if it is not kept. A flood of one error, such as a failed condition, must not hide another."""
        kind, clock = (action, error.partition(":")[0]), self._context.clock
        if caller.refusals[kind] >= _KEPT or (kind not in caller.refusals and len(caller.refusals) >= _KEPT_KINDS):
            return False
        caller.refusals[kind] += 1
        clock.when_caught_up(
            lambda: self._context.record(events.Refused(clock.now(), caller.name, action[:100], error[:300]))
        )
        return True
