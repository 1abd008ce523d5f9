"""EventBridge's event patterns, and the templates of its input transformers."""

import ipaddress
import json
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from spotdrill.aws import Json

Test = Callable[[Any], bool]

_ABSENT = object()
_SIGNS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
_TEXT_FORMS = {"prefix": "{}.*", "suffix": ".*{}", "equals-ignore-case": "(?i:{})"}


def matcher(pattern: Json) -> Test:
    """Every field must match. Where the event has a list, one item must match all the fields under it."""
    if not isinstance(pattern, dict) or not pattern:
        raise _refusal(pattern)
    if len(options := list(_items(pattern.get("$or")))) > 1 and all(isinstance(option, dict) for option in options):
        choices = [matcher({name: pattern[name] for name in pattern if name != "$or"} | option) for option in options]
        return lambda event: any(test(event) for test in choices)
    tests = [_field(name, wanted) for name, wanted in pattern.items()]
    return lambda event: any(all(test(item) for test in tests) for item in _items(event))


def _field(name: str, wanted: Any) -> Test:
    if not (wanted and isinstance(wanted, list)):
        inner = matcher(wanted)
        return lambda event: inner(_child(event, name))
    tests = list(map(_leaf, wanted))
    return lambda event: any(test(leaf) for leaf in _leaves(_child(event, name)) for test in tests)


def _child(event: Any, name: str) -> Any:
    for key in [name] if isinstance(event, dict) and name in event else name.split("."):
        event = event.get(key, _ABSENT) if isinstance(event, dict) else _ABSENT
    return event


def _items(value: Any) -> Iterator[Any]:
    for item in (value or [_ABSENT]) if isinstance(value, list) else [value]:
        yield from _items(item) if isinstance(item, list) else [item]


def _leaf(wanted: Any) -> Test:
    match [*wanted.items()] if isinstance(wanted, dict) else wanted:
        case str() | int() | float() | None:
            return lambda value: value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
        case [("exists", bool(exists))]:
            return lambda value: (value is not _ABSENT) == exists
        case [("anything-but", unwanted)] if unwanted not in ([], {}, None):
            kind, values = next(iter(unwanted.items())) if isinstance(unwanted, dict) else ("", unwanted)
            tests = [_text(kind, value) if kind else _leaf(value) for value in _items(values)]
            return lambda value: value is not _ABSENT and not any(test(value) for test in tests)
        case [("numeric", [_, _] | [">" | ">=", _, "<" | "<=", _] as terms)]:
            limits = [(_SIGNS.get(str(sign)), limit) for sign, limit in zip(terms[::2], terms[1::2], strict=True)]
            if all(holds and type(limit) in (int, float) for holds, limit in limits):
                return lambda value: type(value) in (int, float) and all(f and f(value, limit) for f, limit in limits)
        case [("cidr", str(block))] if "/" in block:
            with suppress(ValueError):
                network = ipaddress.ip_network(block, strict=False)
                return lambda value: _is_within(value, network)
        case [("prefix" | "suffix" as kind, {"equals-ignore-case": text})]:
            return _text(kind, text, re.IGNORECASE)
        case [(kind, text)] if isinstance(wanted, dict):
            return _text(kind, text)
    raise _refusal(wanted)


def _text(kind: str, text: Any, flags: int = 0) -> Test:
    if isinstance(text, str) and kind == "wildcard" and not re.search(r"(?<!\\)\*\*", text):
        form = re.sub(r"(?s)\\?(.)", lambda found: ".*" if found[0] == "*" else re.escape(found[1]), text)
    elif isinstance(text, str) and kind in _TEXT_FORMS:
        form = _TEXT_FORMS[kind].format(re.escape(text))
    else:
        raise _refusal({kind: text if isinstance(text, str) else "..."})
    return lambda value: isinstance(value, str) and re.fullmatch(form, value, re.DOTALL | flags) is not None


def _leaves(value: Any) -> list[Any]:
    return [item for item in _items(value) if item is not _ABSENT and not isinstance(item, dict)] or [_ABSENT]


def _is_within(value: Any, network: ipaddress.IPv4Network | ipaddress.IPv6Network) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(str(value)) in network
    return False


def _refusal(part: Any) -> ValueError:
    remedy = "Give each field a list of values or filters, as in `a: [b]`"
    return ValueError(f"is a pattern that EventBridge refuses, at {json.dumps(part):.80}. {remedy}")


def render_template(template: str, values: Json) -> str:
    """Fills in each `<name>`. Outside a string it becomes JSON; inside one it loses its quotes, as on AWS."""

    def in_string(found: re.Match[str]) -> str:
        value = values.get(found[1], found[0])
        return value if isinstance(value, str) else json.dumps(value).replace('"', "")

    def fill(found: re.Match[str]) -> str:
        is_json = found[1] in values and '"' in template
        return json.dumps(values[found[1]]) if is_json else re.sub(r"<([^<>]*)>", in_string, found[0])

    return re.sub(r'"(?:\\.|[^"\\])*"|<([^<>]*)>', fill, template)
