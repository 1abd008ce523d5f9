"""Tasks' output: saved to logs within a limit, and read for evidence without one."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spotdrill.errors import TestbedError
from spotdrill.history.log_times import LogTimes

MAX_LOG_BYTES = 16 * 1024 * 1024  # for each scenario
_MAX_LINE_BYTES = 2 * 1024 * 1024  # room for the largest message
_TAIL_LINES = 20
_SHOWN_WIDTH = 300
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])|\r+(?=\n)")


@dataclass
class Logs:
    """What the logs of one scenario share."""

    folder: Path
    hide: Callable[[str], str]
    on_lines: Callable[[str, int, str], None]  # given the task, the first line's number, and whole lines
    fail: Callable[[Exception], None]
    times: LogTimes
    room: int = MAX_LOG_BYTES


class TaskLog:
    def __init__(self, task: str, logs: Logs) -> None:
        self.tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._task = task
        self._logs = logs
        self._file = (logs.folder / f"{task}.log").open("xb", buffering=0)
        self._partial = bytearray()
        self._lines = 0

    def feed(self, chunk: bytes) -> None:
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            self._take(bytes(self._partial) + whole + newline)
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > _MAX_LINE_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._partial:
            self.feed(b"\n")

    def close(self) -> None:
        self.flush()
        self._file.close()

    def _take(self, lines: bytes) -> None:
        # What follows a lone carriage return is drawn over the line, so it starts a line of its own.
        text = _ESCAPES.sub(b"", lines).replace(b"\r", b"\n").decode(errors="replace")
        if self._logs.room > 0:
            self._logs.times.note(self._task, text)
        try:
            self._logs.on_lines(self._task, self._lines + 1, text)
        except TestbedError as error:
            self._logs.fail(error)
        self._lines += text.count("\n")
        text = self._logs.hide(text)
        self.tail.extend(line[:_SHOWN_WIDTH] for line in text.rsplit("\n", _TAIL_LINES + 1)[-_TAIL_LINES - 1 : -1])
        self._save(text.encode())

    def _save(self, content: bytes) -> None:
        if self._logs.room <= 0 or self._file.closed:
            return
        self._logs.room -= len(content)
        if self._logs.room <= 0:
            content += b"[spotdrill: the logs of this scenario are full; later output is read, but not saved]\n"
        try:
            self._file.write(content)
        except OSError as error:
            self._logs.fail(TestbedError(f"The log of {self._task} cannot be saved: {error.strerror}."))
