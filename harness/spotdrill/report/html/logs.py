"""As much of a scenario's logs as a page can carry: those of its tasks, its handlers and its dependencies."""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from spotdrill.history.log_times import Stamp, read_stamps
from spotdrill.report.text import printable

_WIDTH = 2000
_AROUND_AN_EVENT = 50  # lines on each side
_LINE_OVERHEAD = 80  # what a line costs the browser beyond its text, in characters


class Line(NamedTuple):
    number: int
    text: str
    t: float | None
    after: int | None  # the line of the history that it follows


class Log(msgspec.Struct):
    total: int
    lines: list[Line]
    is_timed: bool  # or else only the lines that finished a job have times, as in the results of 0.1.0


def read_logs(folder: Path, linked: Mapping[str, Sequence[Stamp]], turns: Sequence[int], room: int) -> dict[str, Log]:
    """`linked` are the lines that events point to, and `turns` the lines of the history that matter most.

    `room` is in characters. What a small log does not need is left for the larger ones.
    """
    logs, stamps = {}, read_stamps(folder)
    paths = sorted(folder.glob("*.log"), key=lambda path: path.stat().st_size)
    for done, path in enumerate(paths):
        reader = _Reader(path, stamps.get(path.stem, []), linked.get(path.stem, ()))
        log = logs[path.stem] = reader.read(turns, room // (len(paths) - done))
        room -= sum(len(line.text) + _LINE_OVERHEAD for line in log.lines)
    return logs


class _Reader:
    def __init__(self, path: Path, stamps: Sequence[Stamp], linked: Sequence[Stamp]) -> None:
        self._lines = path.read_bytes().removesuffix(b"\n").split(b"\n") if path.stat().st_size else []
        self._stamps = stamps
        self._stamped_lines = [stamp.line for stamp in stamps]
        self._linked = {stamp.line: stamp for stamp in linked}
        self._kept: dict[int, Line] = {}

    def read(self, turns: Sequence[int], room: int) -> Log:
        """A task's last words explain most, then those around the turns, then the lines that events point to."""
        total = len(self._lines)
        spare = self._keep(range(total, 0, -1), room // 4)
        wanted = itertools.chain(*map(self._around, turns), self._linked, range(1, total + 1))
        self._keep(wanted, spare + room - room // 4)
        return Log(total, sorted(self._kept.values()), bool(self._stamps) or not total)

    def _around(self, event: int) -> list[int]:
        """The nearest lines come first."""
        if not self._stamps:
            return []
        later = bisect_left(self._stamps, event, key=lambda stamp: stamp.after)
        line = self._stamps[later].line if later < len(self._stamps) else len(self._lines)
        return [line + side * distance for distance in range(_AROUND_AN_EVENT) for side in (-1, 1)]

    def _keep(self, numbers: Iterable[int], room: int) -> int:
        """Returns what is left of `room`."""
        for number in numbers:
            if room <= 0:
                break
            if 0 < number <= len(self._lines) and number not in self._kept:
                self._kept[number] = self._line(number)
                room -= len(self._kept[number].text) + _LINE_OVERHEAD
        return room

    def _line(self, number: int) -> Line:
        text = self._lines[number - 1].decode(errors="replace").removesuffix("\r")
        cut = f"… ({len(text) - _WIDTH:,} more characters are only in the file)" if len(text) > _WIDTH else ""
        earlier = bisect_right(self._stamped_lines, number)
        stamp = self._stamps[earlier - 1] if earlier else self._linked.get(number)
        return Line(number, printable(text[:_WIDTH]) + cut, stamp.t if stamp else None, stamp.after if stamp else None)
