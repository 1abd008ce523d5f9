"""Standard output and error that outlive their reader, as in `spotdrill run | head -1`."""

import io
import os
import sys
from typing import Any, TextIO


class _Lossy(io.FileIO):
    def __init__(self, number: int, ignored: type[OSError]) -> None:
        super().__init__(number, "w", closefd=False)
        self._ignored = ignored

    def write(self, content: Any, /) -> int:
        try:
            written: int | None = super().write(content)
        except self._ignored:
            written = None
        return len(content) if written is None else written  # None is also a full pipe that will not wait


def ignore_write_errors(ignored: type[OSError]) -> None:
    sys.stdout, sys.stderr = (_lossy(stream, ignored) for stream in (sys.stdout, sys.stderr))


def _lossy(stream: TextIO | None, ignored: type[OSError]) -> TextIO:
    if stream is None:  # it was closed before the start
        return open(os.devnull, "w", encoding="utf-8")
    buffer = io.BufferedWriter(_Lossy(stream.fileno(), ignored))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
