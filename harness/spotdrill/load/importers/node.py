"""A place in an imported file. Its value is worked out only when asked for, since most of a template never is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import Document, KeyPath, Origin
from spotdrill.spec.values import as_text

GIVE_IT = "If it lacks a value, give that with `from.parameters`, or `init --parameter`"


class UnknownError(Exception):
    """A value that only a deployment would know. The message reads on from the setting's name."""


class UnresolvedError(SpecError):
    """An UnknownError, with its place."""

    def __init__(self, node: "Node", reason: str) -> None:
        super().__init__(node.about(f"{reason}. {GIVE_IT}"))
        self.node = node
        self.reason = reason


class NotEmulatedError(UnresolvedError):
    """The value is known, but spotdrill cannot act on it."""


@dataclass(frozen=True, slots=True)
class Node:
    document: Document
    path: KeyPath
    raw: Any
    resolve: Callable[[Any], Any]  # one level deep
    read: dict[KeyPath, bool] = field(default_factory=dict)  # so far, in the whole file; true if settled

    @property
    def value(self) -> Any:
        try:
            return self.resolve(self.raw)
        except UnknownError as error:
            raise UnresolvedError(self, str(error)) from None

    @property
    def origin(self) -> Origin:
        origin, rest = self.document.origin(self.path)
        return origin._replace(path=origin.path + rest)

    @property
    def folder(self) -> Path:
        """Where a path in its file starts."""
        return Path(self.document.origins[()].file).parent.resolve()

    def __getitem__(self, key: str) -> "Node":
        child = self.peek(key)
        self.read.setdefault(child.path, False)
        return child

    def peek(self, key: str) -> "Node":
        """Without counting it as read. The ECS API's `stopTimeout` is CloudFormation's `StopTimeout`."""
        mapping = self._shaped(dict, "a mapping")
        if key not in mapping:
            key = next((written for written in mapping if written.lower() == key.lower()), key)
        return self._child(key, mapping.get(key))

    def settle(self) -> None:
        """All within it has been dealt with."""
        self.read[self.path] = True

    def unread_children(self) -> list[tuple["Node", bool]]:
        """Those that may hold something unread, each with whether it was read itself."""
        if not isinstance(value := self.value, dict | list):
            return []
        children = (self._child(*entry) for entry in (value.items() if isinstance(value, dict) else enumerate(value)))
        is_list = isinstance(value, list)
        return [(child, is_list or child.path in self.read) for child in children if not self.read.get(child.path)]

    def __iter__(self) -> Iterator["Node"]:
        return filter(None, (self._child(*entry) for entry in enumerate(self._shaped(list, "a list"))))

    def __bool__(self) -> bool:
        """Whether it is set, even to something unknown."""
        try:
            return self.value is not None
        except UnresolvedError:
            return True

    def entries(self) -> dict[str, "Node"]:
        return {key: self[key] for key in self._shaped(dict, "a mapping")}

    def one_or_many(self) -> list["Node"]:
        return list(self) if isinstance(self.value, list | None) else [self]

    def text(self, default: str = "") -> str:
        value = self.value
        if isinstance(value, dict | list):
            raise self.error("must be text. Mend it")
        return default if value is None else as_text(value)

    def known_text(self) -> str:
        """Empty where it is unknown."""
        try:
            return self.text()
        except UnresolvedError:
            return ""

    def is_true(self, default: bool = False) -> bool:
        return self.text(str(default)).lower() in ("true", "yes")

    def data(self) -> Any:
        """Resolved all the way down."""
        self.settle()
        if not isinstance(value := self.value, dict | list):
            return value
        nodes = (self._child(*entry) for entry in (value.items() if isinstance(value, dict) else enumerate(value)))
        kept = {node.path[-1]: node.data() for node in nodes if node or node.raw is None}
        return kept if isinstance(value, dict) else list(kept.values())

    def pick(self, **keys: str) -> dict[str, Any]:
        """Those of its keys that are set, under our names for them."""
        return {ours: self[theirs].data() for ours, theirs in keys.items() if self[theirs]}

    def holding(self, raw: Any) -> "Node":
        return Node(self.document, self.path, raw, self.resolve, self.read)

    def about(self, message: str) -> str:
        return self.document.about(self.path, message)

    def error(self, message: str) -> SpecError:
        return self.document.error(self.path, message)

    def _child(self, key: str | int, raw: Any) -> "Node":
        return Node(self.document, (*self.path, key), raw, self.resolve, self.read)

    def _shaped(self, kind: type, name: str) -> Any:
        value = self.value
        if not isinstance(value, kind | None):
            raise self.error(f"must be {name}. Mend it")
        return kind() if value is None else value
