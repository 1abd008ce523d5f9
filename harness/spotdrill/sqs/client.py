"""What a queue knows about whoever calls it."""

from dataclasses import dataclass


@dataclass(eq=False)
class Client:
    name: str
    url: str = ""  # of its endpoint, as it sees it
    has_notice: bool = False
    waiting_polls: int = 0
    poll_ends_at: float = 0.0  # on the clock, of its newest long poll
