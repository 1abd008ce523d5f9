"""Terraform's values as Python's, and the unknown ones among them.

An unknown value is a piece of text that holds its own reason between two private-use characters. So it passes through
templates, `jsonencode` and `jsondecode`, and what stands around it stays known.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from spotdrill.load.importers.imported import variable
from spotdrill.load.text_files import MAX_BYTES
from spotdrill.spec.values import as_text

MAX_STEPS = 500_000

_OPEN, _CLOSE = "\U0010fffb", "\U0010fffc"
_UNKNOWN = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
# An unknown value, or a variable of the testbed such as its account.
PLACEHOLDER = re.compile(f"({_OPEN}[^{_CLOSE}]*{_CLOSE}|{variable('')[0]}{{\\w+}})")
_JSON_PIECE = re.compile(rf'("(?:[^"\\]|\\.)*")|((?:{_UNKNOWN.pattern})+)|\s')


class InvalidError(Exception):
    """Terraform would fail here too, so `try` and `can` catch it. The message quotes no value."""


class LimitError(Exception):
    """The module loops or explodes. The message reads on from the place's name."""


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Set(list[Any]):
    """Each item is its own key in a `for`."""

    @classmethod
    def of(cls, items: Collection[Any]) -> "Set":
        distinct = {json.dumps(item, sort_keys=True): item for item in items}
        is_sortable = {type(item) for item in items} in ({str}, {int}, {float}, {int, float})
        return cls(sorted(distinct.values()) if is_sortable else distinct.values())


class Lazy(Mapping[str, Any]):
    """Each entry is worked out once, when it is first used. An open one also has entries that it does not list."""

    def __init__(self, name: str, keys: Collection[str], compute: Callable[[str], Any], is_open: bool = False) -> None:
        self._name, self._keys, self._compute, self._is_open = name, keys, compute, is_open
        self._known: dict[str, Any] = {}
        self._begun: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        if key not in self._known:
            if key not in self:
                raise KeyError(key)
            if key in self._begun:
                raise LimitError(f"is part of a circle of references, through {self._name}.{key}. Break it")
            self._begun.add(key)
            try:
                self._known[key] = self._compute(key)
            finally:
                self._begun.remove(key)
        return self._known[key]

    def __contains__(self, key: object) -> bool:
        return self._is_open or key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class Budget:
    """Bounds the work of reading one root module. A step is an expression, an item or 100 characters."""

    def __init__(self) -> None:
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise LimitError(f"takes the module past the limit of {MAX_STEPS:,} steps of evaluation. Simplify it")

    def plain(self, value: Any) -> Any:
        """A copy with nothing lazy in it. A value that is shared counts each time, which bounds a bomb."""
        self.spend(1 + len(value) // 100 if isinstance(value, str) else 1)
        if isinstance(value, list):
            return type(value)([self.plain(item) for item in value])
        return {key: self.plain(value[key]) for key in value} if isinstance(value, dict | Lazy) else value


def check_length(characters: int) -> None:
    if characters > MAX_BYTES:
        raise LimitError(f"makes a text longer than the limit of {MAX_BYTES >> 20} MiB. Simplify it")


def unknown(reason: str) -> str:
    """`reason` reads on from a setting's name, as in "needs the variable stage"."""
    return _OPEN + re.sub(r'["\\\x00-\x1f]', "'", _UNKNOWN.sub("?", reason)) + _CLOSE


def is_unknown(value: Any) -> bool:
    """Wholly, so that not even its type is known."""
    return isinstance(value, str) and value[:1] == _OPEN and not _UNKNOWN.sub("", value)


def why_unknown(value: Any) -> str | None:
    """Of a text that is unknown in whole or in part."""
    return found[1] if isinstance(value, str) and (found := _UNKNOWN.search(value)) else None


def first_unknown(value: Any) -> str | None:
    """Anywhere in a plain value."""
    if isinstance(value, dict | list):
        return next(filter(None, map(first_unknown, value.values() if isinstance(value, dict) else value)), None)
    return unknown(reason) if (reason := why_unknown(value)) else None


def undecided(value: Any) -> str | None:
    """Like `first_unknown`, for a value that is compared: the testbed's account and region are not the real ones."""
    if isinstance(value, str) and (found := PLACEHOLDER.search(value)):
        return first_unknown(value) or unknown(f"turns on the real {found[0][2:-1]}")
    return first_unknown(value)


def text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise InvalidError("null or a collection stands in place of text")
    return as_text(number(value) if isinstance(value, float) else value)


def number(value: Any) -> int | float:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d{1,99}(\.\d+)?([eE][-+]?\d{1,2})?", value):
        value = int(value) if value.isdigit() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e150:
        raise InvalidError("something else stands in place of a number")
    return int(value) if value == int(value) else value


def truth(value: Any) -> bool:
    if not isinstance(value, bool) and value not in ("true", "false"):
        raise InvalidError("something else stands in place of true or false")
    return value in (True, "true")


def items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidError("something else stands in place of a list")
    return value


def mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, dict | Lazy):
        raise InvalidError("something else stands in place of a map")
    return value


def entries(value: Any) -> list[tuple[Any, Any]]:
    """In the order in which Terraform visits them."""
    if isinstance(value, list):
        return [(item, item) for item in value] if isinstance(value, Set) else list(enumerate(value))
    return [(key, value[key]) for key in sorted(mapping(value))]


def decode_json(source: str) -> Any:
    """An unknown value may stand where a number would, and any kind of space between the tokens."""
    quoted = _JSON_PIECE.sub(lambda found: found[1] or (f'"{found[2]}"' if found[2] else " "), source)
    try:
        return json.loads(quoted, object_hook=_with_known_keys)
    except (ValueError, RecursionError):
        if doubt := first_unknown(source):
            return doubt
        raise InvalidError("a text is not valid JSON") from None


def _with_known_keys(decoded: dict[str, Any]) -> Any:
    return first_unknown(list(decoded)) or decoded
