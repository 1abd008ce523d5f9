"""Tasks' output: saved to logs within a limit, and read for evidence without one."""

import re
from collections import deque
from collections.abc import Callable
from pathlib import Path

from spotdrill.clock import Clock
from spotdrill.driver.log_evidence import LogEvidence
from spotdrill.driver.secrecy import Secrecy
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ids import ID
from spotdrill.history.ledger import Ledger

MAX_LOG_BYTES = 16 * 1024 * 1024  # for each scenario
MAX_EVIDENCE = 100  # for each id: past this it is a flood, and no verdict changes
_MAX_LINE_BYTES = 2 * 1024 * 1024  # room for the largest message
_KEPT_MENTIONS = 40
_TAIL_LINES = 20
_SHOWN_WIDTH = 300
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])|\r+(?=\n)")


class Logs:
    """All the logs of one scenario."""

    def __init__(
        self,
        folder: Path,
        pattern: str | None,
        clock: Clock,
        record: Callable[[Event], None],
        ledger: Ledger,
        secrecy: Secrecy,
        fail: Callable[[Exception], None],
    ) -> None:
        self.folder = folder
        self.secrecy = secrecy
        self.room = MAX_LOG_BYTES
        self.fail = fail
        self.pattern = pattern
        self._clock = clock
        self._record = record
        self._ledger = ledger

    def read_line(self, task: str, number: int, line: str, reader: LogEvidence) -> None:
        for id, is_evidence in reader.read(line):
            if not (job := self._ledger.job_of.get(id)):
                continue
            if is_evidence and (id in job.missing or len(job.evidence) < MAX_EVIDENCE * len(job.units)):
                self._record(events.Evidence(self._clock.now(), id, task, number))
            elif not is_evidence and len(self._ledger.mentions) < _KEPT_MENTIONS:
                shown = self.secrecy.hide(line)[:_SHOWN_WIDTH]
                self._record(events.Mentioned(self._clock.now(), id, task, "log", shown))


class TaskLog:
    def __init__(self, task: str, logs: Logs) -> None:
        self.tail: deque[str] = deque(maxlen=_TAIL_LINES)
        self._task = task
        self._logs = logs
        self._file = (logs.folder / f"{task}.log").open("xb", buffering=0)
        self._reader = LogEvidence(logs.pattern)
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
        if ID.search(text):
            for number, line in enumerate(text.split("\n")[:-1], self._lines + 1):
                self._logs.read_line(self._task, number, line, self._reader)
        self._lines += text.count("\n")
        text = self._logs.secrecy.hide(text)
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
