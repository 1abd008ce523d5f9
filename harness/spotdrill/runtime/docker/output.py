"""What a container prints, on its way to the task's log."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable

from spotdrill.spec.worker import MAIN_CONTAINER


class Output:
    """Takes out the marks that the tracer writes to the terminal. Once one arrives, so has all that came before it."""

    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self.mark = f"\x1b_{secrets.token_hex(8)}\x1b\\".encode()  # a sequence that terminals do not show
        self._on_output = on_output
        self._expected: deque[asyncio.Future[None]] = deque()
        self._kept = b""  # it may be the beginning of a mark

    def expect_mark(self) -> asyncio.Future[None]:
        self._expected.append(asyncio.get_running_loop().create_future())
        return self._expected[-1]

    def feed(self, chunk: bytes) -> None:
        parts = (self._kept + chunk).split(self.mark)
        for _ in parts[1:]:
            self._expected.popleft().set_result(None)
        beginnings = (self.mark[:size] for size in range(len(self.mark) - 1, 0, -1) if self._expected)
        self._kept = next(filter(parts[-1].endswith, beginnings), b"")
        if printed := b"".join(parts).removesuffix(self._kept):
            self._on_output(printed)

    def end(self) -> None:
        self._expected.clear()
        self.feed(b"")


def whole_lines(on_output: Callable[[bytes], None], container: str) -> Callable[[bytes], None]:
    """Keeps the containers of a task from cutting into each other's lines. An empty chunk ends the last line."""
    prefix = b"" if container == MAIN_CONTAINER else f"[{container}] ".encode()
    unfinished = b""

    def feed(chunk: bytes) -> None:
        nonlocal unfinished
        *lines, unfinished = (unfinished + (chunk or b"\n" * bool(unfinished))).split(b"\n")
        if lines:
            on_output(b"".join(prefix + line + b"\n" for line in lines))

    return feed
