"""Terraform's JSON syntax, as in `main.tf.json`, read into the blocks that HCL gives."""

from collections.abc import Iterator
from typing import Any

from spotdrill.load.document import Document, KeyPath
from spotdrill.load.terraform.syntax import Attribute, Block, Expression, parse_template
from spotdrill.load.terraform.values import Place

_LABELS = {"resource": 2, "data": 2, "variable": 1, "module": 1, "output": 1, "provider": 1, "locals": 0}


def file_of(document: Document) -> Block:
    root = Block("", (), _place(document, ()))
    for kind in _LABELS.keys() & document.data.keys():
        root.blocks += _blocks(document, (kind,), document.data[kind], kind, _LABELS[kind])
    return root


def _blocks(
    document: Document, path: KeyPath, value: Any, kind: str, missing: int, labels: tuple[str, ...] = ()
) -> Iterator[Block]:
    """`missing` is how many of its labels are still to come, each as one more level of keys."""
    if isinstance(value, list):
        for number, item in enumerate(value):
            yield from _blocks(document, (*path, number), item, kind, missing, labels)
        return
    if not isinstance(value, dict):
        raise document.error(path, "must be an object. Mend it")
    block = Block(kind, labels, _place(document, path))
    for key, inner in value.items():
        where = (*path, key)
        if key == "//":
            continue
        if missing:
            yield from _blocks(document, where, inner, kind, missing - 1, (*labels, key))
        elif key == ("content" if kind == "dynamic" else "dynamic"):
            block.blocks += _blocks(document, where, inner, key, int(key == "dynamic"))
        else:
            is_literal = (kind, key) == ("variable", "default")
            if (kind, key) in (("variable", "type"), ("dynamic", "iterator")):
                inner = f"${{{inner}}}"
            expression = ("value", inner) if is_literal else _expression(inner, document.origins[()].file)
            block.attributes[key] = Attribute(expression, _place(document, where))
    if not missing:
        yield block


def _expression(value: Any, file: str) -> Expression:
    if isinstance(value, dict):
        return ("object", [(_expression(key, file), _expression(inner, file)) for key, inner in value.items()])
    if isinstance(value, list):
        return ("tuple", [_expression(item, file) for item in value])
    return parse_template(value, file) if isinstance(value, str) else ("value", value)


def _place(document: Document, path: KeyPath) -> Place:
    return Place(*document.origin(path)[0][:2])
