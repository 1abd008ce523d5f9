"""A testbed in the making, in which each setting remembers the line of the team's file that it came from."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import Document
from spotdrill.load.importers.node import GIVE_IT, Node, NotEmulatedError, UnresolvedError
from spotdrill.load.text_files import local_path
from spotdrill.load.validation import validate
from spotdrill.spec.given import Given
from spotdrill.spec.source import Source
from spotdrill.spec.values import Model
from spotdrill.spec.variables import references

Setting = tuple[str, ...]

_DOLLAR = "\U0010fffd"  # a private-use character stands in, so that the file's own `${...}` can be kept as text


def variable(name: str) -> str:
    return f"{_DOLLAR}{{{name}}}"


def has_variable(text: str) -> bool:
    return _DOLLAR in text


ACCOUNT = variable("account")


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that the file holds, or lacks, and that the testbed cannot take from it."""

    text: str
    filled_by: Setting = ()
    blocks: bool = False  # a default in its place could change a verdict
    is_unset: bool = False  # it is about a variable that has no value


@dataclass
class Imported:
    source: Source
    folder: Path  # the testbed's
    stated: dict[str, Any]  # what the testbed file itself says
    kind: str = ""
    chosen: list[str] = field(default_factory=list)  # of a Compose file's services
    data: dict[str, Any] = field(default_factory=dict)
    places: dict[Setting, Node] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    given: list[Given] = field(default_factory=list)  # what was filled into it from elsewhere
    emulated: list[Node] = field(default_factory=list)  # the resources whose every property must be accounted for

    @property
    def file(self) -> Path:
        return local_path(self.folder, self.source.file)

    @property
    def base(self) -> Path:
        """Where its own paths start. A Terraform module is a folder."""
        return self.file if self.file.is_dir() else self.file.parent

    @property
    def is_stack(self) -> bool:
        """Whether it is the kind of file that makes its own queues."""
        return self.kind in ("template", "Terraform")

    @property
    def work_queues(self) -> list[str]:
        queues = self.data.get("queues", {})
        dead_letters = {settings.get("dead_letter_queue") for settings in queues.values()}
        return [name for name in queues if name not in dead_letters]

    @property
    def region(self) -> str | None:
        region = self.stated.get("region") or self.data.get("region")
        return region if isinstance(region, str) else None

    def is_removed(self, setting: Setting) -> bool:
        return is_emptied(self.stated, setting)

    def relative(self, path: str | Path) -> str:
        """A path that starts at the imported file, as seen from the testbed."""
        return os.path.relpath(self.base.resolve() / path, self.folder.resolve())

    def get(self, setting: Setting) -> Any:
        return lookup(self.data, setting)

    def put(self, setting: Setting, value: Any, at: Node) -> None:
        if value is None:
            return
        holder = self.data
        for key in setting[:-1]:
            holder = holder.setdefault(key, {})
        holder[setting[-1]] = value
        self.places[setting] = at

    def add(self, setting: Setting, value: Any, at: Node) -> None:
        """To a list, once."""
        if value not in (values := self.get(setting) or []):
            self.put(setting, [*values, value], at)

    def take(self, setting: Setting, node: Node, read: Callable[[Node], Any] = Node.data) -> None:
        try:
            self.put(setting, read(node) if node else None, node)
        except UnresolvedError as error:
            self.need(setting, error.node, error.reason)
            node.settle()

    def take_each(self, under: Setting, node: Node, **keys: str) -> None:
        for ours, theirs in keys.items():
            self.take((*under, ours), node[theirs])

    def offer(self, setting: Setting, model: type[Model], settings: dict[str, Any], at: Node) -> bool:
        """Put a part that a testbed can run without, unless spotdrill cannot emulate it or is told not to."""
        is_taken = not self.is_removed(setting) and self.accepts(model, settings, at)
        self.put(setting, settings if is_taken else None, at)
        return is_taken

    def accepts(self, model: type[Model], settings: dict[str, Any], at: Node) -> bool:
        try:
            validate(model, Document(_finished(settings), {(): at.origin}))
        except SpecError as error:
            self.gaps.append(Gap(f"{error} Until then it is left out."))
            return False
        return True

    def need(self, setting: Setting, at: Node, reason: str) -> None:
        self.gaps.append(Gap(at.about(f"{reason}. Set `{'.'.join(setting)}` in the testbed file"), setting, True))

    def note(self, at: Node, text: str, filled_by: Setting = ()) -> None:
        self.gaps.append(Gap(at.about(text), filled_by))

    @contextmanager
    def if_possible(self, at: Node) -> Iterator[None]:
        """For a part that a testbed can run without."""
        try:
            yield
        except UnresolvedError as error:
            self.note(at, f"is left out: `{error.node.path[-1]}` {error.reason}")
            at.settle()

    @contextmanager
    def if_emulated(self, at: Node, setting: Setting) -> Iterator[None]:
        """For a part that could decide a verdict: a value that is not known is asked for."""
        with self.if_possible(at):
            try:
                yield
            except NotEmulatedError:
                raise
            except UnresolvedError as error:
                text = f"{error.reason}. {GIVE_IT}. Or set `{'.'.join(setting)}` in the testbed file"
                self.gaps.append(Gap(error.node.about(text), setting, blocks=True))
                at.settle()

    def document(self) -> Document:
        return Document(_finished(self.data), {setting: at.origin for setting, at in self.places.items()})


def lookup(data: Any, setting: Setting) -> Any:
    for key in setting:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def is_emptied(data: Any, setting: Setting) -> bool:
    """`name: null` in a testbed file removes what the imported file has under that name."""
    holder = lookup(data, setting[:-1])
    return isinstance(holder, dict) and holder.get(setting[-1], True) is None


def _finished(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finished(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_finished(inner) for inner in value]
    if isinstance(value, str):
        for name in set(references(value.replace("$$", "$ $"))):
            value = value.replace(f"${{{name}}}", f"$${{{name}}}")
        return value.replace(_DOLLAR, "$")
    return value
