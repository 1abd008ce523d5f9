"""Evaluates a root module and those that it calls, as far as the files on this machine allow."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import read_document
from spotdrill.load.importers.imported import variable
from spotdrill.load.terraform import data_sources
from spotdrill.load.terraform.expressions import Evaluation, Scope
from spotdrill.load.terraform.folder import Configuration, files_in, read_folder
from spotdrill.load.terraform.instance import IDENTIFIERS, Instance, computed, default_of, name_key
from spotdrill.load.terraform.syntax import Attribute, Block
from spotdrill.load.terraform.values import (
    InvalidError,
    Lazy,
    entries,
    first_unknown,
    is_unknown,
    number,
    text,
    unknown,
    why_unknown,
)
from spotdrill.load.terraform.variables import converted
from spotdrill.load.text_files import local_path

MAX_INSTANCES = 10_000
MAX_MODULE_DEPTH = 16

_NOT_VALUES = {
    "count",
    "for_each",
    "provider",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
    "timeouts",
    "tags",
}


@dataclass
class Reading:
    """What all the modules under one root share."""

    evaluation: Evaluation
    parameters: dict[str, str]  # by address, for values that only a deployment knows
    read_folder: Callable[[Path], Configuration] = field(default_factory=lambda: cache(read_folder))
    region: str = variable("region")
    instances: int = 0

    @cached_property
    def installed(self) -> dict[str, str]:
        """The folders where `terraform init` put modules, by their path of calls."""
        manifest = self.evaluation.root / ".terraform/modules/modules.json"
        listed = read_document(manifest).data.get("Modules") if manifest.is_file() else None
        modules = (entry for entry in listed if isinstance(entry, dict)) if isinstance(listed, list) else ()
        return {str(entry.get("Key")): str(entry.get("Dir")) for entry in modules}

    def stated_or_unknown(self, address: str, why: str) -> str:
        return self.parameters[address] if address in self.parameters else unknown(f"needs {address}, {why}")


@dataclass
class _Copies:
    """What `count` or `for_each` makes of a block."""

    value: Any  # as a reference sees it
    members: list[Any]  # in doubt, one that stands for them all
    doubt: str | None = None


class Module:
    def __init__(
        self,
        reading: Reading,
        folder: Path,
        address: str,
        calls: tuple[str, ...],
        inputs: Mapping[str, Attribute],
        caller: Scope,
    ) -> None:
        self._reading, self._folder, self._address, self._calls = reading, folder, address, calls
        self._inputs, self._caller = inputs, caller
        self.blocks = reading.read_folder(folder)
        self._copies = Lazy(address.rstrip(".") or "the module", (), self._expand, is_open=True)
        declared: dict[tuple[str, ...], list[str]] = {}
        for key in self.blocks:
            declared.setdefault(key[:-1], []).append(key[-1])
        reading.evaluation.budget.spend(len(self.blocks))

        def lazy(name: str, kind: tuple[str, ...], compute: Callable[[str], Any]) -> Lazy:
            return Lazy(address + name, dict.fromkeys(declared.get(kind, ())), compute)

        def made(*kind: str) -> Lazy:
            return lazy(kind[-1], kind, lambda name: self._copies[".".join((*kind, name))].value)

        self.variables = lazy("var", ("variable",), self._variable)
        self.outputs = lazy("output", ("output",), partial(self._value, "output"))
        relative = os.path.relpath(folder, reading.evaluation.root)
        names = {
            "var": self.variables,
            "local": lazy("local", ("locals",), partial(self._value, "locals")),
            "module": made("module"),
            "data": {kind[1]: made(*kind) for kind in declared if kind[0] == "data"},
            "path": {"module": relative, "root": ".", "cwd": str(reading.evaluation.root.resolve())},
            "terraform": {"workspace": reading.stated_or_unknown("terraform.workspace", "which is not selected here")},
        }
        self.scope = Scope(
            reading.evaluation, names | {kind[1]: made(*kind) for kind in declared if kind[0] == "resource"}
        )

    def instances(self, is_wanted: Callable[[str], bool], doubt: str | None = None) -> Iterator[Instance]:
        """Only the attributes of a wanted type are worked out. A module that is not here has the type `module`."""
        for key, block in self.blocks.items():
            kind = ".".join(key[key[0] == "resource" : -1])
            if key[0] not in ("resource", "module") and not is_wanted(kind):
                continue
            copies = self._copies[".".join(key)]
            for address, member in copies.members:
                if isinstance(member, Module):
                    yield from member.instances(is_wanted, doubt or copies.doubt)
                    continue
                instance = Instance(kind, address, block.place, doubt=doubt or copies.doubt)
                if is_wanted(kind) and not instance.doubt:
                    instance.values = {name: member[name] for name in member}
                    instance.places = {inner.makes: inner.place for inner in reversed(block.blocks)}
                    instance.places |= {name: attribute.place for name, attribute in block.attributes.items()}
                yield instance

    def _value(self, kind: str, name: str) -> Any:
        attribute = self.blocks[kind, name].attributes.get("value")
        return attribute and self.scope.value_of(attribute)

    def _variable(self, name: str) -> Any:
        settings = self.blocks["variable", name].attributes
        convert = partial(converted, kind=settings["type"].expression if "type" in settings else (), scope=self.scope)
        if name in self._inputs:
            value = self._caller.value_of(self._inputs[name], convert)
            if value is not None or "nullable" not in settings or self.scope.value_of(settings["nullable"]):
                return value
        if "default" in settings:
            return self.scope.value_of(settings["default"], convert)
        return unknown(f"needs the variable {self._address}{name}")

    def _expand(self, key: str) -> _Copies:
        block, address = self.blocks[*key.split(".", 2)], self._address + key.removeprefix("resource.")
        make = partial(self._call if block.kind == "module" else self._resource, block)

        def copy(suffix: str, names: dict[str, Any]) -> tuple[str, Any]:
            return address + suffix, make(address + suffix, self.scope.within(names))

        if "count" in block.attributes:
            keys = self.scope.value_of(
                block.attributes["count"], lambda count: first_unknown(count) or range(int(number(count)))
            )
        elif "for_each" in block.attributes:
            keys = self.scope.value_of(block.attributes["for_each"], _each)
        else:
            keys = [None]
        self._reading.instances += (
            1 if is_unknown(keys) else len(keys[: MAX_INSTANCES + 1] if isinstance(keys, range) else keys)
        )
        if self._reading.instances > MAX_INSTANCES:
            raise SpecError(
                f"{block.place}: takes the module past the limit of {MAX_INSTANCES:,} instances. Use fewer."
            )
        if is_unknown(keys):
            return _Copies(keys, [copy("", {"count": keys, "each": keys})], why_unknown(keys))
        if isinstance(keys, range):
            members = [copy(f"[{index}]", {"count": {"index": index}}) for index in keys]
            return _Copies([_seen(member) for _, member in members], members)
        if isinstance(keys, dict):
            members = [copy(f'["{name}"]', {"each": {"key": name, "value": value}}) for name, value in keys.items()]
            return _Copies({name: _seen(member) for name, (_, member) in zip(keys, members, strict=True)}, members)
        only = copy("", {})
        return _Copies(_seen(only[1]), [only])

    def _call(self, block: Block, address: str, scope: Scope) -> "Module | Lazy":
        calls = (*self._calls, block.labels[0])
        if len(calls) > MAX_MODULE_DEPTH:
            raise SpecError(
                f"{block.place}: nests modules deeper than the limit of {MAX_MODULE_DEPTH}. Does it call itself?"
            )
        source = str(scope.field(block, "source")).replace("\\", "/")
        if source.startswith(("./", "../")):
            if not files_in(folder := Path(os.path.normpath(local_path(self._folder, source)))):
                raise SpecError(f"{block.place}: calls the module in {folder}, which has no .tf file. Check `source`.")
        else:
            installed = self._reading.installed.get(".".join(calls))
            if not (installed and files_in(folder := local_path(self._reading.evaluation.root, installed))):
                why = "from a module that is not on this machine"
                return Lazy(
                    address, (), lambda name: self._reading.stated_or_unknown(f"{address}.{name}", why), is_open=True
                )
        return Module(self._reading, folder, f"{address}.", calls, block.attributes, scope)

    def _resource(self, block: Block, address: str, scope: Scope) -> Lazy:
        kind = block.labels[0]
        names = [
            name for name in (*block.attributes, *(inner.makes for inner in block.blocks)) if name not in _NOT_VALUES
        ]
        stated = Lazy(address, dict.fromkeys([*names, *block.attributes]), partial(scope.field, block))
        has_results = block.kind == "data" or name_key(kind)

        @cache
        def results() -> dict[str, Any]:
            if block.kind == "resource":
                return computed(kind, address, stated.get, self._reading.region)
            with suppress(InvalidError):
                return data_sources.results(kind, address, stated.get, self._reading.region, scope)
            return {}

        def attribute(name: str) -> Any:
            if f"{address}.{name}" in self._reading.parameters and name not in stated:
                return self._reading.parameters[f"{address}.{name}"]
            if has_results and (name not in stated or name == name_key(kind)) and name in results():
                return results()[name]
            if name in stated:
                return stated[name]
            if block.kind == "resource" and (default := default_of(kind, name)) is not None:
                return default
            # The prefix says that an identifier is neither null nor empty, which many a `count` asks.
            return f"{name}:" * (name in IDENTIFIERS) + unknown(
                f"needs {address}.{name}, which only a deployment knows"
            )

        identity = [key for key in (name_key(kind), "arn", "id") if key and name_key(kind)]
        return Lazy(address, dict.fromkeys([*names, *identity]), attribute, is_open=True)


def _each(value: Any) -> Any:
    if isinstance(value, list):
        return first_unknown([*map(text, value)]) or {text(item): item for item in value}
    return value if is_unknown(value) else dict(entries(value))


def _seen(member: "Module | Lazy") -> Lazy:
    return member.outputs if isinstance(member, Module) else member
