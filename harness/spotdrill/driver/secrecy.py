"""Keeps the values of `secrets`, and of variables from the user's shell, out of everything that is saved."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from spotdrill.history.event import Event
from spotdrill.history.events import Signalled
from spotdrill.spec.plan import Plan
from spotdrill.spec.references import texts
from spotdrill.spec.variables import literal_parts, references

MASK = "***"
_SHORTEST = 4  # masking a value such as `1` would garble every line, and hide nothing
_FREE_TEXT = {"detail", "error", "target", "text", "queue"}
# Settings where a secret may be written out a second time. A name that equals a secret is only a name.
_MAY_REPEAT_SECRETS = {"command", "entry_point", "env", "health_check", "send", "check"}


class Secrecy:
    def __init__(self, plan: Plan) -> None:
        files = [plan.testbed.model_dump(mode="json"), plan.scenario.model_dump(mode="json")]
        names = (name for _, text in texts(files) for name in references(text) if name.startswith("env."))
        values = [*_written_secrets(files), *(os.environ.get(name.removeprefix("env."), "") for name in names)]
        self._pattern = _any_of(spelling for value in values for spelling in _spellings(value))
        # Checkers find these by name, and the saved testbed shows them anyway.
        self._queues = {name for it in plan.testbed.queues.values() for name in (it.sqs_name, it.dead_letter_name)}

    def hide(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def scrub(self, event: Event) -> Event:
        if not self._pattern:
            return event
        if isinstance(event, Signalled):
            return replace(event, processes=tuple(replace(it, name=self.hide(it.name)) for it in event.processes))
        written = ((name, getattr(event, name)) for name in _FREE_TEXT.intersection(event.__struct_fields__))
        hidden = {name: self.hide(it) for name, it in written if isinstance(it, str) and it not in self._queues}
        return replace(event, **hidden) if hidden else event


def without_secrets(data: Any) -> Any:
    """A secret that only names variables stays, so that the saved file can be run again."""
    written = _any_of(_written_secrets(data))

    def masked(value: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {key: masked(inner, (*keys, key)) for key, inner in value.items()}
        if isinstance(value, list):
            return [masked(inner, keys) for inner in value]
        if not isinstance(value, str):
            return value
        if "secrets" in keys[:-1]:
            return MASK if any(literal_parts(value)) else value
        return written.sub(MASK, value) if written and _MAY_REPEAT_SECRETS.intersection(keys) else value

    return masked(data, ())


def _written_secrets(data: Any) -> Iterator[str]:
    """Of one such as `postgres://app:password@${endpoint.host}`, the text around the variable."""
    return (part for path, text in texts(data) if "secrets" in path[:-1] for part in literal_parts(text))


def _spellings(value: str) -> set[str]:
    """As programs print a value: bare, quoted, or quoted once more inside a JSON log line."""
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value), repr(os.fsencode(value))[1:])
    once = {value, *value.splitlines(), *(it[1:-1] for it in quoted), shlex.quote(value)}
    return {*once, *(json.dumps(it)[1:-1] for it in once), quote(value), quote(value, ""), quote_plus(value)}


def _any_of(values: Iterable[str]) -> re.Pattern[str] | None:
    longest_first = sorted({it for it in values if len(it.strip()) >= _SHORTEST}, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first))) if longest_first else None
