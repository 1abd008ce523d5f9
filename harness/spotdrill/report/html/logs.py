"""As much of the tasks' logs as a page can carry."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from spotdrill.report.text import printable

_WIDTH = 1000


class Log(msgspec.Struct):
    total: int
    lines: list[tuple[int, str]]  # each with its number


def read_logs(folder: Path, linked: Mapping[str, Iterable[int]], room: int) -> dict[str, Log]:
    """`room` is in characters. What a small log does not need is left for the larger ones."""
    logs = {}
    paths = sorted(folder.glob("*.log"), key=lambda path: path.stat().st_size)
    for done, path in enumerate(paths):
        log = logs[path.stem] = _read(path, linked.get(path.stem, ()), room // (len(paths) - done))
        room -= sum(len(text) for _, text in log.lines)
    return logs


def _read(path: Path, linked: Iterable[int], room: int) -> Log:
    lines = path.read_bytes().splitlines()
    kept: dict[int, str] = {}

    def keep(numbers: Iterable[int], share: int) -> int:
        """Returns what is left of `share`."""
        for number in numbers:
            if share <= 0:
                break
            if number <= len(lines) and number not in kept:
                text = lines[number - 1].decode(errors="replace")
                kept[number] = printable(text[:_WIDTH]) + ("…" if len(text) > _WIDTH else "")
                share -= len(kept[number]) + len(f'[{number},""],')
        return share

    # A task's last words explain most, and then the lines that marks link to.
    spare = keep(range(len(lines), 0, -1), room // 4)
    keep(range(1, len(lines) + 1), keep(linked, spare + room - room // 4))
    return Log(len(lines), sorted(kept.items()))
