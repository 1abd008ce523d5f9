"""Those of Terraform's functions on text that take more than a line."""

import json
import re
from collections.abc import Callable
from itertools import count
from typing import Any

import regex

from spotdrill.load.terraform.values import (
    PLACEHOLDER,
    InvalidError,
    LimitError,
    check_length,
    first_unknown,
    items,
    number,
    text,
)

MAX_REGEX_SECONDS = 1

_VERB = re.compile(r"%([-+ 0#]*)(\d{0,4})(\.\d{1,2})?(?:\[(\d+)\])?(.)")


def piecewise(change: Callable[[str], str], value: Any) -> str:
    """Changes what is known of a text."""
    pieces = PLACEHOLDER.split(text(value))
    return "".join(piece if position % 2 else change(piece) for position, piece in enumerate(pieces))


def join(separator: Any, *lists: Any) -> str:
    pieces = [text(item) for listed in lists for item in items(listed)]
    check_length(sum(map(len, pieces)) + len(text(separator)) * len(pieces))
    return text(separator).join(pieces)


def replace(value: Any, old: Any, new: Any) -> str:
    old, new, length = text(old), text(new), len(text(value))
    if doubt := first_unknown([old, new] if old[:1] == "/" else old):
        return doubt
    is_pattern = len(old) > 1 and old[0] == old[-1] == "/"

    def substitute(found: Any) -> str:
        nonlocal length
        groups = {str(position): group for position, group in enumerate((found[0], *found.groups()))}
        groups |= found.groupdict() | {"$": "$"}
        made = (
            re.sub(r"\$(\$|\w+|\{\w+\})", lambda name: groups.get(name[1].strip("{}")) or "", new)
            if is_pattern
            else new
        )
        check_length(length := length + len(made))
        return str(made)

    pattern = old[1:-1] if is_pattern else regex.escape(old)
    return piecewise(lambda piece: _timed(regex.sub, pattern, substitute, piece), value)


def regexall(pattern: Any, value: Any) -> list[Any]:
    matches = _timed(lambda timeout: list(regex.finditer(text(pattern), text(value), timeout=timeout)))
    return [found.groupdict() or list(found.groups()) or found[0] for found in matches]


def _timed(function: Any, *arguments: Any) -> Any:
    """Terraform's engine never backtracks, and ours may."""
    try:
        return function(*arguments, timeout=MAX_REGEX_SECONDS)
    except TimeoutError:
        raise LimitError(
            f"has a regular expression that passes the limit of {MAX_REGEX_SECONDS}s. Simplify it"
        ) from None
    except regex.error as error:
        raise ValueError(error) from None


def format_text(form: Any, *arguments: Any) -> str:
    if doubt := first_unknown(form):
        return doubt
    positions, length = count(), 0

    def fill(found: re.Match[str]) -> str:
        nonlocal positions, length
        flags, width, precision, index, verb = found.groups("")
        if verb == "%":
            return "%"
        positions = count(int(index) - 1) if index else positions
        value = arguments[next(positions)]
        if verb in "dxXofeg":
            return first_unknown(value) or str(f"%{flags}{width}{precision}{verb}" % number(value))
        if verb not in "svtq":
            raise ValueError(verb)
        is_json = verb == "q" or (verb == "v" and ("#" in flags or not isinstance(value, str | int | float)))
        shown = encode_json(text(value) if verb == "q" else value) if is_json else text(value)
        check_length(length := length + len(shown) + int(width or 0))
        return shown if PLACEHOLDER.search(shown) else f"%{flags}{width}{precision}s" % shown

    return _VERB.sub(fill, text(form))


def format_list(form: Any, *arguments: Any) -> list[str]:
    sizes = {len(argument) for argument in arguments if isinstance(argument, list)} or {1}
    if len(sizes) > 1:
        raise InvalidError("formatlist is given lists of different lengths")
    made, length = [], 0
    for row in range(sizes.pop()):
        made.append(format_text(form, *(given[row] if isinstance(given, list) else given for given in arguments)))
        check_length(length := length + len(made[-1]))
    return made


def encode_json(value: Any) -> str:
    encoded = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return piecewise(lambda piece: re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", piece), encoded)


def substr(value: Any, offset: Any, length: Any) -> str:
    rest = text(value)[int(number(offset)) :]
    return rest if number(length) < 0 else rest[: int(number(length))]
