"""A YAML or JSON file as plain data that remembers the line each value came from."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from spotdrill.errors import SpecError
from spotdrill.load.json_events import json_events
from spotdrill.load.syntax import explain, line_of
from spotdrill.load.text_files import MAX_BYTES, read_text
from spotdrill.spec.given import Given

MAX_DEPTH = 64
# Both are counted with aliases expanded, which bounds an alias bomb.
MAX_VALUES = 200_000
MAX_CHARACTERS = 2 * MAX_BYTES

KeyPath = tuple[str | int, ...]

_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it"
_NULLS = {"", "~", "null", "Null", "NULL"}
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
_DECIMAL = re.compile(r"-?\d+\.\d+")


class Origin(NamedTuple):
    file: str
    line: int
    path: KeyPath  # as the user wrote it, before any short form was expanded

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass
class Document:
    data: dict[str, Any]
    origins: dict[KeyPath, Origin] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what an imported file holds and the testbed leaves out
    given: tuple[Given, ...] = field(default=(), repr=False)  # the variables and parameters that were filled into it

    @classmethod
    def of(cls, data: dict[str, Any], name: str) -> "Document":
        """For data that came from the command line or from code."""
        return parse_document(yaml.safe_dump(data, sort_keys=False), name)

    def origin(self, path: KeyPath) -> tuple[Origin, KeyPath]:
        """Where the longest written prefix of `path` stands, and the rest of the path."""
        known = next(size for size in range(len(path), -1, -1) if path[:size] in self.origins)
        return self.origins[path[:known]], path[known:]

    def error(self, path: KeyPath, message: str) -> SpecError:
        return SpecError(self.about(path, message))

    def about(self, path: KeyPath, message: str) -> str:
        origin, rest = self.origin(path)
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in origin.path + rest)
        return f"{origin}: {name.lstrip('.') or 'the file'} {message.rstrip('.')}."

    def part(self, *keys: str) -> "Document":
        """A document of just these top-level keys."""
        origins = {path: origin for path, origin in self.origins.items() if not path or path[0] in keys}
        return replace(self, data={key: value for key, value in self.data.items() if key in keys}, origins=origins)

    def moved(self, key: str, to: tuple[str, ...]) -> "Document":
        """The value at a top-level key, alone, placed at another path."""
        data = self.data[key]
        for name in reversed(to):
            data = {name: data}
        origins = {to + path[1:]: origin for path, origin in self.origins.items() if path[:1] == (key,)}
        return Document(data, origins)

    def overlaid(self, other: "Document") -> "Document":
        """Mappings merge key by key; any other value in `other` replaces ours."""
        origins = self.origins | other.origins | {(): self.origins[()]}
        return replace(self, data=merged(self.data, other.data), origins=origins)


def merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: merged(base.get(key), value) for key, value in over.items()}
    return over


def read_document(path: Path, list_key: str | None = None) -> Document:
    return parse_document(read_text(path), str(path), list_key)


def parse_document(text: str, name: str, list_key: str | None = None) -> Document:
    """A file that is a bare list is read as the value of `list_key`, if there is one."""
    not_json = None
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        not_json = error
    builder = _Builder(yaml.parse(text, Loader=yaml.CSafeLoader) if not_json else json_events(text), name)
    try:
        data = builder.document()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and so meets its own limit before ours
            raise SpecError(f"{name}:{line_of(error)}: {_TOO_DEEP}.") from None
        fault = not_json if name.endswith(".json") and isinstance(not_json, json.JSONDecodeError) else error
        raise SpecError(f"{name}:{explain(fault, text)}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise SpecError(f"{name}:{line}: holds the control character {error.character:#04x}. Remove it.") from None
    if list_key and isinstance(data, list):
        data, builder.origins = {list_key: data}, {(list_key, *path): at for path, at in builder.origins.items()}
    if not isinstance(data, dict):
        raise SpecError(f"{name}:1: holds no settings. Write `key: value` lines.")
    return Document(data, builder.origins | {(): Origin(name, 1, ())})


class _Anchor(NamedTuple):
    value: Any
    values: int
    characters: int
    depth: int


class _Builder:
    """Builds from parser events, because a composed tree is already too deep or too large when it can be checked.

    A tagged value, such as CloudFormation's `!Ref x`, becomes `{"!Ref": "x"}`.
    """

    def __init__(self, events: Iterator[Any], name: str) -> None:
        self.origins: dict[KeyPath, Origin] = {}
        self._events = events
        self._name = name
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if found is not None and value is not None:
                    raise self._refuse(event, "starts a second YAML document. Keep one in each file")
                found = value if found is None else found
        return found

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if not (anchor := self._anchors.get(str(event.anchor))):
                raise self._refuse(
                    event, f"uses the alias *{event.anchor} before its anchor is complete. Define it first"
                )
            self._count(event, anchor.values, anchor.characters, len(path) + anchor.depth)
            return anchor.value
        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, 0
        self._count(event, 1, len(getattr(event, "value", "")), len(path))
        value = self._build(event, path)
        if event.tag and event.tag.startswith("!") and event.tag != "!":
            value = {event.tag: value}
        if event.anchor:
            size = self._values - values, self._characters - characters, self._deepest - len(path)
            self._anchors[event.anchor] = _Anchor(value, *size)
        self._deepest = max(self._deepest, deepest)
        return value

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._refuse(event, _TOO_DEEP)
        if self._values > MAX_VALUES:
            raise self._refuse(event, f"passes the limit of {MAX_VALUES:,} values, aliases included. Use fewer")
        if self._characters > MAX_CHARACTERS:
            raise self._refuse(
                event, f"passes the limit of {MAX_CHARACTERS >> 20} MiB of text, aliases included. Use fewer"
            )

    def _build(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style or event.tag else _plain(event.value)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(path)
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, self._note(event, (*path, len(items)))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refuse(key, "has a key that is not text. Quote values that start with `{` or `[`")
            if key.value in own:
                first = self.origins[(*path, key.value)].line
                raise self._refuse(key, f"repeats the key `{key.value}` from line {first}. Keep one of them")
            own[key.value] = self._value(next(self._events), self._note(key, (*path, key.value)))
        bases = own.pop("<<", [])
        for inherited in bases if isinstance(bases, list) else [bases]:
            if not isinstance(inherited, dict):
                raise self._refuse(key, "merges a value that is not a mapping. Give `<<` the alias of a mapping")
            own = inherited | own
        return own

    def _note(self, event: Any, path: KeyPath) -> KeyPath:
        self.origins[path] = Origin(self._name, event.start_mark.line + 1, path)
        return path

    def _refuse(self, event: Any, message: str) -> SpecError:
        return SpecError(f"{self._name}:{event.start_mark.line + 1}: {message}.")


def _plain(text: str) -> Any:
    """Type a bare word only if it prints back the same, so that `007`, `1.10` and `no` reach a worker as typed."""
    if text in _NULLS:
        return None
    if text in ("true", "false"):
        return text == "true"
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return text
