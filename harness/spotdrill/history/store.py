"""Writing and reading `history.jsonl`."""

import functools
import gc
import operator
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from spotdrill.errors import SpecError, TestbedError
from spotdrill.history import automation_events, ecs_events, events, job_events, stub_events
from spotdrill.history.event import Event
from spotdrill.history.events import Began, Ended

FORMAT_VERSION = 1
_MODULES = (events, ecs_events, automation_events, job_events, stub_events)


class Recorder:
    """Appends each event to the file as it happens, so that a crash keeps the history so far."""

    def __init__(self, path: Path | None, scrub: Callable[[Event], Event] | None = None) -> None:
        self._scrub = scrub
        self.count = 0  # of events so far
        self.failure: TestbedError | None = None
        self._file: BinaryIO | None = path.open("xb", buffering=0) if path else None
        self._encode = msgspec.json.Encoder().encode
        self._listeners: list[Callable[[Event], object]] = []

    def subscribe(self, listener: Callable[[Event], object]) -> None:
        self._listeners.append(listener)

    def record(self, event: Event) -> None:
        self.count += 1
        if self._file is not None:
            line = self._encode(self._scrub(event) if self._scrub else event) + b"\n"
            try:
                if self._file.write(line) != len(line):
                    raise OSError(0, "No space left on device")
            except OSError as error:
                # Writing on would leave a history with a hole that still looks whole.
                self.failure = TestbedError(f"The history cannot be saved: {error.strerror}.")
                self.close()
        for listener in self._listeners:
            listener(event)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None


@dataclass(frozen=True)
class History:
    """An event's index is its line number less one."""

    events: list[Event]

    @property
    def began(self) -> Began | None:
        return self.events[0] if self.events and isinstance(self.events[0], Began) else None

    @property
    def ended(self) -> Ended | None:
        return self.events[-1] if self.events and isinstance(self.events[-1], Ended) else None


class _Header(msgspec.Struct):
    version: int


@functools.cache
def _decoder() -> msgspec.json.Decoder[Event]:
    members = (member for module in _MODULES for member in vars(module).values())
    kinds = {it for it in members if isinstance(it, type) and issubclass(it, Event) and it is not Event}
    return msgspec.json.Decoder(functools.reduce(operator.or_, kinds))


def is_large(path: Path) -> bool:
    """Whether judging it takes long enough, and memory enough, to matter."""
    return path.stat().st_size > 5_000_000


def read_history(path: Path) -> History:
    """A torn last line, as a crash leaves, is dropped. Damage anywhere else is refused."""
    decode, found = _decoder().decode, list[Event]()
    try:
        if is_large(path):
            gc.collect()  # the last ledger made from it is full of cycles, and would stay in memory beside the next
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if number == 1:
                        _refuse_newer(path, msgspec.json.decode(line, type=_Header).version)
                    found.append(decode(line))
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    if line.endswith(b"\n") and line.strip():
                        raise SpecError(f"{path}:{number}: is not a history event ({error}). Run it again.") from None
    except OSError as error:
        raise SpecError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    return History(found)


def _refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise SpecError(
            f"{path}:1: has format version {version}, but this spotdrill reads up to {FORMAT_VERSION}. Upgrade it."
        )
