"""Compose's `$VARIABLE` and `${VARIABLE:-default}`."""

import re
from collections.abc import Mapping

from spotdrill.load.document import MAX_DEPTH
from spotdrill.load.importers.node import UnknownError

_START = re.compile(r"\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:\}|(:?)([-+?])))")
_BRACE = re.compile(r"[{}]")


def interpolate(text: str, values: Mapping[str, str], depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise UnknownError(f"nests variables deeper than the limit of {MAX_DEPTH}")
    parts, position = [], 0
    while found := _START.search(text, position):
        parts.append(text[position : found.start()])
        dollar, bare, braced, colon, operator = found.groups()
        name, position = bare or braced, found.end()
        value = dollar or values.get(name)
        if operator:
            end = _closing_brace(text, position)
            is_set = bool(value) if colon else value is not None
            if operator == "?" and not is_set:
                raise UnknownError(f"needs the variable {name}")
            if (operator, is_set) in (("-", False), ("+", True)):
                value = interpolate(text[position:end], values, depth + 1)
            position = end + 1
        parts.append(value or "")
    return "".join([*parts, text[position:]])


def names_in(text: str) -> set[str]:
    return {found[2] or found[3] for found in _START.finditer(text) if not found[1]}


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    raise UnknownError("has a `${` that is never closed")
