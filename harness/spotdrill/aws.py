"""What every emulated AWS service shares."""

import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# An emulated API takes an action and its parameters in the shape of AWS's JSON protocol, with times as epoch
# seconds. The gateway translates to and from whichever protocol the caller speaks.
Api = Callable[[str, Json], Json | Awaitable[Json]]


class ApiError(Exception):
    """An error as AWS would answer it. `query_code` is the older spelling that Query clients expect."""

    def __init__(self, code: str, message: str, status: int = 400, query_code: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status
        self.query_code = query_code or code


@dataclass(frozen=True, slots=True)
class Account:
    """Scenarios share one backend, each under an account of its own."""

    id: str
    region: str

    def arn(self, service: str, resource: str) -> str:
        return f"arn:aws:{service}:{self.region}:{self.id}:{resource}"

    def bucket(self, name: str) -> str:
        """A bucket's name in the backend, where names are not separated by account as those of queues are."""
        if not name:
            return name
        return f"{self.id}-{name}" if len(name) <= 50 else f"{self.id}-{name[:41]}-{zlib.crc32(name.encode()):08x}"
