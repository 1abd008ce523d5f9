"""What the driver needs from a backend."""

from typing import Protocol


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    async def url(self) -> str:
        """Waits until it answers, so that tasks can start meanwhile. Raises TestbedError if it never does."""

    async def check(self) -> None:
        """Raises TestbedError, with the cause, if it has died."""
