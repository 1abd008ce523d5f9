"""Where a root module's variables get their values, and the types that a module gives its own."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from spotdrill.errors import SpecError
from spotdrill.load.document import read_document
from spotdrill.load.terraform.expressions import Scope
from spotdrill.load.terraform.folder import Configuration, files_in
from spotdrill.load.terraform.syntax import Attribute, Block, Expression, parse_file
from spotdrill.load.terraform.values import Place, Set, first_unknown, is_unknown, items, mapping, number, text, truth
from spotdrill.load.text_files import read_text

_SCALARS = {"string": text, "number": number, "bool": truth}


def inputs_of(
    root: Path, blocks: Configuration, var_files: list[Path], parameters: dict[str, str]
) -> dict[str, Attribute]:
    """In Terraform's order, where the last wins: TF_VAR_, terraform.tfvars, *.auto.tfvars, -var-file, -var."""
    declared = {address[1]: block for address, block in blocks.items() if address[0] == "variable"}
    shell = {name: os.environ[f"TF_VAR_{name}"] for name in declared if f"TF_VAR_{name}" in os.environ}
    inputs = {name: _typed_in(value, declared[name], f"TF_VAR_{name}") for name, value in shell.items()}
    for path in (*_automatic_files(root), *var_files):
        inputs |= _read(path)
    stated = parameters.keys() & declared.keys()
    return inputs | {name: _typed_in(parameters[name], declared[name], f"from.parameters.{name}") for name in stated}


def unread_files(root: Path, variables: Collection[str]) -> Iterator[Path]:
    """Those that set a variable of this module, and that Terraform reads only when told to."""
    automatic = _automatic_files(root)
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(
            name for name in inner if name[0] != "." and name != "node_modules" and not files_in(Path(folder, name))
        )
        for path in (Path(folder, name) for name in sorted(names) if name.endswith((".tfvars", ".tfvars.json"))):
            if path not in automatic and not any(word in path.name.lower() for word in ("example", "sample")):
                try:
                    yield from [path] if _read(path).keys() & variables else []
                except SpecError:  # an encrypted one, perhaps
                    yield path


def _automatic_files(root: Path) -> list[Path]:
    automatic = sorted(path for pattern in ("*.auto.tfvars", "*.auto.tfvars.json") for path in root.glob(pattern))
    return [path for path in (root / "terraform.tfvars", root / "terraform.tfvars.json", *automatic) if path.is_file()]


def _read(path: Path) -> dict[str, Attribute]:
    if path.suffix != ".json":
        return parse_file(read_text(path), str(path)).attributes
    document = read_document(path)
    places = {name: Place(*document.origins[name,][:2]) for name in document.data}
    return {name: Attribute(("value", value), places[name]) for name, value in document.data.items()}


def _typed_in(value: str, variable: Block, source: str) -> Attribute:
    """On a command line, only a collection is written as HCL."""
    kind = variable.attributes.get("type")
    if kind is None or (kind.expression[0] != "call" and kind.expression[1] in (*_SCALARS,)):
        return Attribute(("value", value), Place(source, 1))
    return parse_file(f"value = {value}", source).attributes["value"]


def converted(value: Any, kind: Expression, scope: Scope) -> Any:
    """To a type constraint, with the defaults of its optional attributes filled in."""
    scope.budget.spend(1)
    if value is None or is_unknown(value):
        return value
    match kind:
        case ("name" | "value", str(name)) if name in _SCALARS:
            return (
                first_unknown(text(value)) if name != "string" and first_unknown(text(value)) else _SCALARS[name](value)
            )
        case ("call", "list" | "set" as name, [inner], _):
            listed = [converted(item, inner, scope) for item in items(value)]
            return Set.of(scope.budget.plain(listed)) if name == "set" else listed
        case ("call", "map", [inner], _):
            return {key: converted(item, inner, scope) for key, item in mapping(value).items()}
        case ("call", "object", [("object", pairs)], _):
            return {key[1]: _attribute(mapping(value).get(key[1]), inner, scope) for key, inner in pairs}
    return value


def _attribute(value: Any, kind: Expression, scope: Scope) -> Any:
    match kind:
        case ("call", "optional", [inner, *default], _):
            return converted(scope.evaluate(default[0]) if value is None and default else value, inner, scope)
    return converted(value, kind, scope)
