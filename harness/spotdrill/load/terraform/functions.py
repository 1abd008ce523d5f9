"""Terraform's common functions. Any other gives an unknown value."""

import base64
import hashlib
import itertools
import math
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote_plus

import yaml

from spotdrill.errors import SpecError
from spotdrill.load.document import parse_document
from spotdrill.load.terraform import text_functions as texts
from spotdrill.load.terraform.values import (
    Budget,
    InvalidError,
    LimitError,
    Set,
    check_length,
    decode_json,
    entries,
    first_unknown,
    is_unknown,
    items,
    mapping,
    number,
    text,
    truth,
    undecided,
    unknown,
)

MAX_RANGE = 1024  # Terraform's own
MAX_PRODUCT = 100_000

_Table = dict[str, Callable[..., Any]]


def call(name: str, arguments: list[Any], budget: Budget) -> Any:
    if name not in _OF_COLLECTIONS and name not in _OF_ANYTHING:
        arguments = budget.plain(arguments)
    if name in _OF_ANYTHING or name in _OF_PARTS:
        doubt = None
    elif name in _OF_COLLECTIONS:
        doubt = next(filter(is_unknown, arguments), None)
    elif name in _COMPARING:
        doubt = first_unknown(arguments) or next(filter(None, map(undecided, arguments)), None)
    else:
        doubt = first_unknown(arguments)
    if name not in _ALL:
        return unknown(f"uses the function {name}, which spotdrill does not work out")
    try:
        result = doubt or _ALL[name](*arguments)
    except (ValueError, TypeError, LookupError, ArithmeticError):  # Terraform may not fail, so `try` must not catch it
        return unknown(f"gives the function {name} arguments that spotdrill cannot work with")
    if isinstance(result, str):
        check_length(len(result))
    budget.spend(
        len(result) // 100 if isinstance(result, str) else len(result) // 4 if isinstance(result, list | dict) else 0
    )
    return result


def _first(choices: Iterable[Any]) -> Any:
    for choice in choices:
        return choice
    raise InvalidError("a function finds no value to give")


def _itself(value: Any) -> Any:
    return value


def _lookup(holder: Any, key: Any, *default: Any) -> Any:
    if doubt := holder if is_unknown(holder) else undecided(text(key)):
        return doubt
    return holder[text(key)] if text(key) in mapping(holder) else _first(default)


def _length(value: Any) -> Any:
    return (
        (first_unknown(value) or len(value))
        if isinstance(value, str)
        else len(value if isinstance(value, list) else mapping(value))
    )


def _flatten(value: Any) -> Any:
    if is_unknown(value):  # it may be a list, of any length
        return value
    parts = [_flatten(item) if isinstance(item, list) or is_unknown(item) else [item] for item in items(value)]
    return next(filter(is_unknown, parts), None) or [item for part in parts for item in part]


def _compact(value: Any) -> Any:
    return next(filter(is_unknown, items(value)), None) or [text(item) for item in value if item not in (None, "")]


def _range(*bounds: Any) -> list[Any]:
    start, stop, *rest = [0, number(bounds[0])] if len(bounds) == 1 else map(number, bounds)
    step = rest[0] if rest else 1 if stop >= start else -1
    if (size := math.ceil((stop - start) / step)) > MAX_RANGE:
        raise LimitError(f"has a range longer than Terraform's limit of {MAX_RANGE:,}. Shorten it")
    return [start + step * position for position in range(size)]


def _setproduct(*lists: Any) -> list[Any]:
    if math.prod(len(items(listed)) for listed in lists) * len(lists) > MAX_PRODUCT:
        raise LimitError(f"has a setproduct past the limit of {MAX_PRODUCT:,} values. Use fewer")
    return [list(row) for row in itertools.product(*lists)]


def _slice(value: Any, start: Any, end: Any) -> Any:
    if not 0 <= number(start) <= number(end) <= len(items(value)):
        raise InvalidError("a slice passes the end of its list")
    return value[number(start) : number(end)]


def _decode_yaml(source: Any) -> Any:
    indented = "".join(f" {line}\n" for line in text(source).split("\n") if line.rstrip() != "---")
    try:
        return parse_document(f"value:\n{indented}", "").data["value"]
    except SpecError as error:
        raise ValueError(error) from None


def _digest(name: str) -> Callable[[Any], str]:
    return lambda value: hashlib.new(name, text(value).encode(), usedforsecurity=False).hexdigest()


def _unless_null(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else convert(value)


# These decide for themselves what an unknown argument means, and look into none.
_OF_ANYTHING: _Table = {
    "lookup": _lookup,
    "coalesce": lambda *choices: _first(choice for choice in choices if choice is not None and choice != ""),
    "coalescelist": lambda *lists: _first(listed for listed in lists if is_unknown(listed) or items(listed)),
    "sensitive": _itself,
    "nonsensitive": _itself,
}
# These carry unknown parts along.
_OF_PARTS: _Table = {
    "jsonencode": texts.encode_json,
    "jsondecode": lambda source: decode_json(text(source)),
    "yamlencode": lambda value: yaml.safe_dump(decode_json(texts.encode_json(value))),
    "yamldecode": _decode_yaml,
    "flatten": _flatten,
    "format": texts.format_text,
    "formatlist": lambda *given: next(filter(is_unknown, given), None) or texts.format_list(*given),
    "replace": texts.replace,
    "lower": lambda value: texts.piecewise(str.lower, value),
    "upper": lambda value: texts.piecewise(str.upper, value),
    "trimspace": lambda value: text(value).strip(),
    "chomp": lambda value: text(value).rstrip("\r\n"),
    "indent": lambda width, value: texts.replace(value, "\n", "\n" + " " * min(int(number(width)), 1000)),
    "tostring": _unless_null(text),
}
# These need to know each argument's shape, and not what it holds.
_OF_COLLECTIONS: _Table = {
    "length": _length,
    "join": texts.join,
    "merge": lambda *maps: {key: part[key] for part in maps if part is not None for key in mapping(part)},
    "concat": lambda *lists: [item for listed in lists for item in items(listed)],
    "compact": _compact,
    "keys": lambda value: sorted(mapping(value)),
    "values": lambda value: [item for _, item in entries(mapping(value))],
    "element": lambda value, position: value[number(position) % len(value)] if items(value) else _first(()),
    "one": lambda value: _first(items(value) if len(items(value)) == 1 else () if value else [None]),
    "slice": _slice,
    "reverse": lambda value: items(value)[::-1],
    "zipmap": lambda keys, values: (
        first_unknown([*map(text, items(keys))]) or dict(zip(map(text, keys), items(values), strict=True))
    ),
    "setproduct": _setproduct,
    "chunklist": lambda value, size: [
        value[at : at + number(size)] for at in range(0, len(items(value)), int(number(size)))
    ],
    "tolist": _unless_null(lambda value: list(items(value))),
    "tomap": _unless_null(mapping),
}
# These would give a wrong answer for the testbed's own account or region.
_COMPARING: _Table = {
    "contains": lambda value, item: item in items(value),
    "index": lambda value, item: _first(at for at, other in enumerate(items(value)) if other == item),
    "substr": texts.substr,
    "strrev": lambda value: text(value)[::-1],
    "title": lambda value: re.sub(r"\b\w", lambda found: found[0].upper(), text(value)),
    "tonumber": _unless_null(number),
    "base64encode": lambda value: base64.b64encode(text(value).encode()).decode(),
    "urlencode": lambda value: quote_plus(text(value)),
    **{name: _digest(name) for name in ("md5", "sha1", "sha256", "sha512")},
}
_OF_KNOWN_VALUES: _Table = {
    "min": lambda *numbers: min(map(number, numbers)),
    "max": lambda *numbers: max(map(number, numbers)),
    "sum": lambda value: sum(map(number, items(value))),
    "abs": lambda value: abs(number(value)),
    "ceil": lambda value: math.ceil(number(value)),
    "floor": lambda value: math.floor(number(value)),
    "signum": lambda value: (number(value) > 0) - (number(value) < 0),
    "pow": lambda base, power: number(math.pow(number(base), number(power))),
    "log": lambda value, base: number(round(math.log(number(value), number(base)), 10)),
    "parseint": lambda value, base: int(text(value), int(number(base))),
    "range": _range,
    "tobool": _unless_null(truth),
    "alltrue": lambda value: all(map(truth, items(value))),
    "anytrue": lambda value: any(map(truth, items(value))),
    "toset": _unless_null(lambda value: Set.of(items(value))),
    "sort": lambda value: sorted(map(text, items(value))),
    "distinct": lambda value: list({texts.encode_json(item): item for item in items(value)}.values()),
    "setunion": lambda *sets: Set.of([item for part in sets for item in items(part)]),
    "setintersection": lambda first, *rest: Set.of(
        [item for item in items(first) if all(item in part for part in rest)]
    ),
    "setsubtract": lambda first, second: Set.of([item for item in items(first) if item not in items(second)]),
    "split": lambda separator, value: text(value).split(text(separator)) if separator else list(text(value)),
    "startswith": lambda value, prefix: text(value).startswith(text(prefix)),
    "endswith": lambda value, suffix: text(value).endswith(text(suffix)),
    "strcontains": lambda value, part: text(part) in text(value),
    "trim": lambda value, characters: text(value).strip(text(characters)),
    "trimprefix": lambda value, prefix: text(value).removeprefix(text(prefix)),
    "trimsuffix": lambda value, suffix: text(value).removesuffix(text(suffix)),
    "regex": lambda pattern, value: _first(texts.regexall(pattern, value)),
    "regexall": texts.regexall,
    "base64decode": lambda value: base64.b64decode(text(value), validate=True).decode(),
    "basename": lambda path: posixpath.basename(text(path).rstrip("/")),
    "dirname": lambda path: posixpath.dirname(text(path)) or ".",
}
_ALL = _OF_ANYTHING | _OF_PARTS | _OF_COLLECTIONS | _COMPARING | _OF_KNOWN_VALUES
