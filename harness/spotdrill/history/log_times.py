"""`logs/times.jsonl`: when each part of a scenario's logs was printed. The logs hold only what was printed."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from spotdrill.history.event import Event

LOG_TIMES = "times.jsonl"

_SAME_MOMENT_SECONDS = 0.001


class Stamp(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """It holds for its line, and for those that follow up to the log's next stamp."""

    log: str  # the file's name, without `.log`
    line: int
    t: float
    after: int  # events in the history so far, which orders what happened while the clock stood still


class LogTimes:
    def __init__(self, logs: Path, now: Callable[[], float]) -> None:
        self._file = (logs / LOG_TIMES).open("xb")
        self._now = now
        self._events = 0
        self._latest: dict[str, Stamp] = {}

    def count(self, _: Event) -> None:
        """Must hear of every event that is recorded."""
        self._events += 1

    def stamp(self, log: str, line: int) -> None:
        latest, now = self._latest.get(log), round(self._now(), 6)
        if not latest or latest.after != self._events or now - latest.t >= _SAME_MOMENT_SECONDS:
            self._latest[log] = Stamp(log, line, now, self._events)
            self._file.write(msgspec.json.encode(self._latest[log]) + b"\n")

    def close(self) -> None:
        self._file.close()


def read_stamps(logs: Path) -> dict[str, list[Stamp]]:
    """By log. Release 0.1.0 saved none, and a run that was killed may have lost its last."""
    stamps: dict[str, list[Stamp]] = {}
    decode = msgspec.json.Decoder(Stamp).decode
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError), (logs / LOG_TIMES).open("rb") as file:
        for stamp in map(decode, file):
            stamps.setdefault(stamp.log, []).append(stamp)
    return stamps
