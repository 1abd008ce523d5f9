"""The few facts of a history that a whole run's summary needs, read without decoding the rest."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from spotdrill.history import events
from spotdrill.spec.scenario import Scenario, Step

_Outlined = events.Began | events.Called | events.Wrote | events.FaultFired
_OPENINGS = tuple(b'{"event":"%b",' % tag for tag in (b"began", b"called", b"wrote", b"fault-fired"))


@dataclass
class Outline:
    began: events.Began
    steps: tuple[Step, ...]
    calls: dict[str, bool] = field(default_factory=dict)  # in order of first sight, and whether any was a batch
    writes: set[str] = field(default_factory=set)  # those of the calls that stored a job's id
    landed: set[int] = field(default_factory=set)  # steps, by index

    @property
    def description(self) -> str:
        return str(self.began.scenario.get("description", ""))

    @property
    def has_done(self) -> bool:
        return bool(self.began.testbed.get("done"))


def read_outline(folder: Path) -> Outline | None:
    """As far as the history can be read. Any damage is for the scenario's verdict to report."""
    decode, outline = msgspec.json.Decoder(_Outlined).decode, None
    last_calls: dict[str, str] = {}
    with suppress(OSError, ValueError, msgspec.DecodeError), (folder / "history.jsonl").open("rb") as file:
        for event in (decode(line) for line in file if line.startswith(_OPENINGS)):
            match event:
                case events.Began():
                    outline = Outline(event, Scenario.model_validate(event.scenario).steps)
                case events.Called() if outline:
                    outline.calls[event.call] = outline.calls.get(event.call, False) or event.is_batch
                    last_calls[event.task] = event.call
                case events.Wrote() if outline and last_calls.get(event.task, "").startswith(f"{event.service}:"):
                    outline.writes.add(last_calls[event.task])
                case events.FaultFired() if outline:
                    outline.landed.add(event.step)
    return outline
