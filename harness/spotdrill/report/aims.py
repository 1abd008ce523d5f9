"""Where in the grid a scenario's step belongs: the call or the moment that it aims at, and its kind of fault."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from spotdrill.spec import faults
from spotdrill.spec.scenario import Step

STOPS = ("SIGTERM", "SIGKILL")
REFUSED, PARTIAL, LATE, LOST = ERRORS = ("Refused", "Partly fails", "Late reply", "Reply lost")
STARTING, WORKING = MOMENTS = ("While it starts", "In the middle of a job")
RECEIVE, DELETE = "sqs:ReceiveMessage", "sqs:DeleteMessage"

_VISIBILITY = "sqs:ChangeMessageVisibility"
_WRITE = "A write of a result"
_STOP_COLUMNS = {"interrupt": STOPS[0], "desired-stopped": STOPS[0], "kill": STOPS[1]}
_ERROR_COLUMNS = {
    **dict.fromkeys(("refused", "throttle", "500"), REFUSED),
    **dict.fromkeys(("partial", "partial-batch"), PARTIAL),
    **dict.fromkeys(("late", "delay"), LATE),
    "reply-lost": LOST,
}
# By a step's point, or by what an `sqs-error` is on.
_PLACES = {
    "starting": STARTING,
    "working": WORKING,
    **dict.fromkeys(("polling", "received", "receive"), RECEIVE),
    **dict.fromkeys(("deleting", "deleted", "delete"), DELETE),
    **dict.fromkeys(("extending", "releasing", "visibility"), _VISIBILITY),
    **dict.fromkeys(("writing", "written"), _WRITE),
    **dict.fromkeys(("calling", "called"), "Any call"),
    "send": "sqs:SendMessage",
    "any": "Any call to SQS",
}


class Aim(NamedTuple):
    row: str | None  # None for a fault that aims at no call, such as a drought
    column: str


class Aims:
    def __init__(self, calls: Collection[str], writes: Collection[str]) -> None:
        """`calls` are all that the worker was seen to make, and `writes` those of them that store a result."""
        self._calls = calls
        self._writes = writes

    def of_scenario(self, steps: tuple[Step, ...]) -> Iterator[tuple[int, Aim]]:
        """By step. Where a step waits for a drain or a redelivery, those before it only bring that about."""
        first = max((number for number, step in enumerate(steps) if step.when not in (None, "fresh")), default=0)
        for number, step in enumerate(steps[first:], first):
            if aim := self._of_step(step):
                yield number, aim

    def row_for(self, place: str) -> str:
        """The one call that it can mean. If it could mean several, it has a row of its own, and vouches for none."""
        alike = [call for call in self._calls if faults.is_call(place, call) or faults.is_call(f"{place}Batch", call)]
        meant = list(self._writes) if place == _WRITE else alike
        return meant[0] if len(meant) == 1 else place

    def _of_step(self, step: Step) -> Aim | None:
        match fault := step.do.fault:
            case faults.CallError():
                return Aim(self.row_for(fault.call), _ERROR_COLUMNS[fault.kind])
            case faults.SqsError():
                return Aim(self.row_for(_PLACES[fault.on]), _ERROR_COLUMNS[fault.kind])
            case faults.WriteError():
                return Aim(self.row_for(_WRITE), REFUSED)
            case faults.Send():
                return Aim(None, "poison") if fault.kind == "poison" else None
        if step.point and step.do.name in _STOP_COLUMNS:
            return Aim(self.row_for(step.call or _PLACES[step.point]), _STOP_COLUMNS[step.do.name])
        return Aim(None, step.do.name)
