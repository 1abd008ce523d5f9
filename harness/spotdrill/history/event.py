"""The base of every event."""

import re
from collections.abc import Sequence

import msgspec


def _tag(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "-", class_name).lower()


class Event(msgspec.Struct, frozen=True, omit_defaults=True, gc=False, tag_field="event", tag=_tag):
    """One line of `history.jsonl`. Histories are a stored format: add fields with defaults, and rename nothing."""

    t: float  # seconds on the harness's clock

    def told(self) -> str | None:
        """Its line in a timeline, for an event that needs nothing else from the history to say it."""
        return None


def some(names: Sequence[str], most: int = 6) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
