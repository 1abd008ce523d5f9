"""What a dependency prints. It starts before anyone listens, so the end of it is kept."""

from collections.abc import Callable

_KEPT_BYTES = 1024 * 1024


class ServerOutput:
    def __init__(self) -> None:
        self.tail = bytearray()
        self._listener: Callable[[bytes], None] | None = None

    def feed(self, chunk: bytes) -> None:
        self.tail += chunk
        del self.tail[:-_KEPT_BYTES]
        if self._listener:
            self._listener(chunk)

    def pass_to(self, listener: Callable[[bytes], None]) -> None:
        """What it has printed so far, and then the rest as it comes, so that each line gets its time."""
        self._listener = listener
        listener(bytes(self.tail))
