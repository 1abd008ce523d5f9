"""A Compose file's services and variables, as Compose reads them. No Docker engine is needed for that."""

import io
import os
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from spotdrill.errors import SpecError
from spotdrill.load.document import MAX_DEPTH, Document, read_document
from spotdrill.load.importers.environment import Variable, queue_part
from spotdrill.load.importers.imported import variable
from spotdrill.load.importers.interpolation import interpolate, names_in
from spotdrill.load.importers.node import Node, UnknownError, UnresolvedError
from spotdrill.load.text_files import local_path, read_text
from spotdrill.spec.given import Given
from spotdrill.spec.variables import CREDENTIALS


class ComposeService:
    """A service and those that it extends, the most distant first, each with the folder that its paths start from."""

    def __init__(self, layers: list[tuple[Node, Path]]) -> None:
        self.layers = layers
        self.node = layers[-1][0]

    def __getitem__(self, key: str) -> Node:
        return next((layer[key] for layer, _ in reversed(self.layers) if layer[key]), self.node[key])

    def every(self, key: str) -> list[tuple[Node, Path]]:
        return [(layer[key], folder) for layer, folder in self.layers if layer[key]]


class ComposeFile:
    def __init__(self, path: Path, document: Document, parameters: dict[str, str]) -> None:
        shell = {name: value for name, value in os.environ.items() if not CREDENTIALS.fullmatch(name)}
        self._values = shell | parameters
        self.given: set[Given] = set()  # those that have been read so far
        if (dot_env := path.parent / ".env").is_file():
            found = self._env_file(dot_env)
            self._values = {name: it for name, it in found.items() if not CREDENTIALS.fullmatch(name)} | self._values
        self.root = Node(document, (), document.data, self._resolve)
        self.services = {
            name: ComposeService(self._layers(node, self.root, path.parent))
            for name, node in self.root["services"].entries().items()
        }

    def variables(self, service: ComposeService) -> list[Variable]:
        """Later ones win."""
        found = []
        for listed, folder in service.every("env_file"):
            for entry in listed.one_or_many():
                is_long = isinstance(entry.value, dict)
                path = local_path(folder, (entry["path"] if is_long else entry).text())
                if path.exists() or not is_long or entry["required"].is_true(default=True):
                    if not path.is_file():
                        raise entry.error(f"names {path}, which is missing. Create it, or mark it `required: false`")
                    found += [Variable(name, it, entry, is_private=True) for name, it in self._env_file(path).items()]
        for listed, _ in service.every("environment"):
            found += [self._variable(name, node) for name, node in assignments(listed).items()]
        # Compose sets no variable that it has no value for.
        return [it for it in found if it.value is not None or it.at.raw is not None or queue_part(it.name, "url")]

    def build_argument(self, name: str, node: Node) -> str | None:
        """One from the shell stays a reference to it, since it may be a token and the testbed is saved."""
        passed = name if node.raw is None else str(node.raw).removeprefix("$").strip("{}")
        if (node.raw is None or str(node.raw).startswith("$")) and passed in self._values and passed in os.environ:
            return variable(f"env.{passed}")
        return self._value_of(name, node)

    def _value_of(self, name: str, node: Node) -> str | None:
        """A name with no value takes the shell's."""
        return self._values.get(name) if node.raw is None else node.text()

    def _variable(self, name: str, node: Node) -> Variable:
        used = {name} if node.raw is None else names_in(str(node.raw))
        try:
            return Variable(name, self._value_of(name, node), node, "has no value", bool(used & self._values.keys()))
        except UnresolvedError as error:
            return Variable(name, None, node, error.reason)

    def _env_file(self, path: Path) -> dict[str, str]:
        found: dict[str, str] = {}
        for entry in parse_stream(io.StringIO(read_text(path))):
            if entry.key and entry.value is not None:
                is_literal = entry.original.string.partition("=")[2].lstrip().startswith("'")
                known = {name: it for name, it in found.items() if not CREDENTIALS.fullmatch(name)} | self._values
                try:
                    found[entry.key] = entry.value if is_literal else interpolate(entry.value, known)
                except UnknownError as error:
                    raise SpecError(f"{path}:{entry.original.line}: {entry.key} {error}. Mend it.") from None
                self._note_use(entry.value)
                self.given.add(Given(entry.key, found[entry.key]))
        return found

    def _note_use(self, text: str) -> None:
        self.given.update(Given(name, self._values[name]) for name in names_in(text) & self._values.keys())

    def _resolve(self, raw: Any) -> Any:
        if isinstance(raw, dict) and raw.keys() in ({"!reset"}, {"!override"}):
            return self._resolve(raw.get("!override"))
        if not isinstance(raw, str):
            return raw
        self._note_use(raw)
        return interpolate(raw, self._values)

    def _layers(self, node: Node, root: Node, folder: Path, depth: int = 0) -> list[tuple[Node, Path]]:
        if not (extends := node["extends"]):
            return [(node, folder)]
        if depth > MAX_DEPTH:
            raise extends.error("goes round in a circle. Break it")
        is_long, base_folder = isinstance(extends.value, dict), folder
        if is_long and extends["file"]:
            document = read_document(path := local_path(folder, extends["file"].text()))
            root, base_folder = Node(document, (), document.data, self._resolve), path.parent
        name = (extends["service"] if is_long else extends).text()
        if not (name and (base := root["services"][name])):
            raise extends.error(f"names {name!r}, which is not a service there. Check it")
        return [*self._layers(base, root, base_folder, depth + 1), (node, folder)]


def assignments(node: Node) -> dict[str, Node]:
    """From a mapping, or from a list of `NAME=value`."""
    if not isinstance(node.value, list):
        return node.entries()
    parts = ((it, *str(it.raw).partition("=")) for it in node)
    return {name: it.holding(value if equals else None) for it, name, equals, value in parts}
