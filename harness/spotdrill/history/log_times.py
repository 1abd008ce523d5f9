"""`logs/times.jsonl`: when each part of a scenario's logs was printed. The logs hold only what was printed."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from spotdrill.history.journal import Journal

LOG_TIMES = "times.jsonl"

_SAME_MOMENT_SECONDS = 0.001


class Stamp(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """It holds for its line, and for those that follow up to the log's next stamp."""

    log: str  # the file's name, without `.log`
    line: int
    t: float
    after: int  # events in the history so far, which orders what happened while the clock stood still


class LogTimes:
    def __init__(self, logs: Path, journal: Journal) -> None:
        self.has_begun = False  # what is printed during the set-up stands at zero
        self._file = (logs / LOG_TIMES).open("xb", buffering=0)
        self._journal = journal
        self._lines = Counter[str]()
        self._latest: dict[str, Stamp] = {}

    def note(self, log: str, text: str) -> None:
        """`text` is about to be added to that log."""
        now = round(self._journal.clock.now(), 6) if self.has_begun else 0
        stamp = Stamp(log, self._lines[log] + 1, now, self._journal.count)
        self._lines[log] += text.count("\n")
        latest = self._latest.get(log)
        is_news = not latest or latest.after != stamp.after or stamp.t - latest.t >= _SAME_MOMENT_SECONDS
        if is_news and not self._file.closed:
            self._latest[log] = stamp
            with suppress(OSError):  # a full disk ends the scenario through its log or its history
                self._file.write(msgspec.json.encode(stamp) + b"\n")

    def close(self) -> None:
        self._file.close()


def read_stamps(logs: Path) -> dict[str, list[Stamp]]:
    """By log. Release 0.1.0 saved none. A torn last line, as a crash leaves, is dropped."""
    stamps: dict[str, list[Stamp]] = {}
    decode = msgspec.json.Decoder(Stamp).decode
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError), (logs / LOG_TIMES).open("rb") as file:
        for stamp in map(decode, file):
            stamps.setdefault(stamp.log, []).append(stamp)
    return stamps
