"""The failures that are reported as a message and an exit status, with no traceback."""

import difflib
import functools
from collections.abc import Iterable


class SpecError(Exception):
    """A bad file or flag. The message says where, what and how to mend it. Exit status 2."""


class TestbedError(Exception):
    """The testbed broke, so nothing can be said about the worker. Exit status 3."""

    __test__ = False  # pytest collects classes named Test*


class FieldError(ValueError):
    """Raised by a check that spans fields, to point at the line of the one that should change."""

    def __init__(self, path: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.path = path


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    lowered = {name.lower(): name for name in names}
    if nearest := difflib.get_close_matches(word.lower()[:200], lowered, n=1):
        return f"Use `{lowered[nearest[0]]}` if that is what you meant"
    return f"Use one of: {', '.join(names)}" if names else "Remove it"


@functools.cache
def say_once(line: str) -> None:
    """At once, for whoever is waiting. With no logging set up, it goes to the standard error."""
    import logging  # slow to import, and seldom needed

    logging.getLogger("spotdrill").warning(line)
