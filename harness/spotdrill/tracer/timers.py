"""The deadlines of all traced threads, whatever call set them."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from spotdrill.tracer.tracees import Thread


class Timer(NamedTuple):
    deadline: int
    thread: Thread  # that set it
    fire: Callable[[], None]
    is_brief: bool = False  # a runtime's way to yield, and no sleep


# A thread's wait is kept under its id.
Timers = dict[Hashable, Timer]
