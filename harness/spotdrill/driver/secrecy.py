"""Keeps the values of `secrets`, and of variables from the user's shell, out of everything that is saved."""

import json
import os
import re
from typing import Any
from urllib.parse import quote

import msgspec

from spotdrill.history.event import Event
from spotdrill.spec.plan import Plan
from spotdrill.spec.references import texts
from spotdrill.spec.variables import references

MASK = "***"
_SHORTEST = 4  # masking a value such as `1` would garble every line, and hide nothing
_FREE_TEXT = {"detail", "error", "target", "text"}


class Secrecy:
    def __init__(self, plan: Plan) -> None:
        written = list(texts([plan.testbed.model_dump(mode="json"), plan.scenario.model_dump(mode="json")]))
        values = [text for path, text in written if "secrets" in path[:-1] and not any(references(text))]
        names = (name for _, text in written for name in references(text) if name.startswith("env."))
        values += [os.environ.get(name.removeprefix("env."), "") for name in names]
        spellings = {it for value in values for it in (*value.splitlines(), json.dumps(value)[1:-1], quote(value, ""))}
        hidden = sorted((it for it in spellings if len(it.strip()) >= _SHORTEST), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, hidden))) if hidden else None

    def hide(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def scrub(self, event: Event) -> Event:
        if self._pattern and (fields := _FREE_TEXT.intersection(event.__struct_fields__)):
            written = {name: value for name in fields if isinstance(value := getattr(event, name), str)}
            return msgspec.structs.replace(event, **{name: self.hide(text) for name, text in written.items()})
        return event


def without_secrets(data: Any, is_secret: bool = False) -> Any:
    """A secret that only names a shell variable stays, so that the saved file can be run again."""
    if isinstance(data, dict):
        return {key: without_secrets(value, is_secret or key == "secrets") for key, value in data.items()}
    if isinstance(data, list):
        return [without_secrets(value, is_secret) for value in data]
    return MASK if is_secret and isinstance(data, str) and not any(references(data)) else data
