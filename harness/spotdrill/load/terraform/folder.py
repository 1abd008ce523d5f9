"""A module's folder: its blocks by address, with the override files applied."""

from dataclasses import replace
from pathlib import Path

from spotdrill.errors import SpecError
from spotdrill.load.document import read_document
from spotdrill.load.terraform import json_syntax
from spotdrill.load.terraform.syntax import Block, parse_file
from spotdrill.load.text_files import read_text

# ("resource", "aws_sqs_queue", "jobs"), ("variable", "stage"), ("provider", "aws", ALIAS) or ("locals", NAME)
Configuration = dict[tuple[str, ...], Block]

_LABELS = {"resource": 2, "data": 2, "variable": 1, "module": 1, "output": 1, "provider": 1}


def files_in(folder: Path) -> list[Path]:
    found = (path for pattern in ("*.tf", "*.tf.json") for path in folder.glob(pattern))
    return sorted(path for path in found if path.is_file() and not path.name.startswith((".", "#")))


def read_folder(folder: Path) -> Configuration:
    blocks: Configuration = {}
    for path in sorted(files_in(folder), key=_is_override):
        file = (
            json_syntax.file_of(read_document(path))
            if path.suffix == ".json"
            else parse_file(read_text(path), str(path))
        )
        for address, block in (entry for written in file.blocks for entry in _addressed(written)):
            if (earlier := blocks.get(address)) and not _is_override(path):
                raise SpecError(
                    f"{block.place}: declares {'.'.join(address).rstrip('.')} again, after {earlier.place}. Keep one."
                )
            blocks[address] = _overridden(earlier, block) if earlier else block
    return blocks


def _is_override(path: Path) -> bool:
    return f"_{path.name}".removesuffix(".json").endswith("_override.tf")


def _addressed(block: Block) -> list[tuple[tuple[str, ...], Block]]:
    if block.kind == "locals":
        return [
            (("locals", name), Block("locals", (), attribute.place, {"value": attribute}))
            for name, attribute in block.attributes.items()
        ]
    if block.kind not in _LABELS:
        return []
    if len(block.labels) != _LABELS[block.kind]:
        raise SpecError(f"{block.place}: is a {block.kind} block, which takes {_LABELS[block.kind]} labels. Mend it.")
    alias = block.attributes.get("alias")
    extra = [str(alias.expression[1]) if alias else ""] if block.kind == "provider" else []
    return [((block.kind, *block.labels, *extra), block)]


def _overridden(base: Block, override: Block) -> Block:
    """Attribute by attribute. A nested block replaces all those of its kind."""
    replaced = {inner.makes for inner in override.blocks} | override.attributes.keys()
    attributes = {name: attribute for name, attribute in base.attributes.items() if name not in replaced}
    kept = [inner for inner in base.blocks if inner.makes not in replaced]
    return replace(base, attributes=attributes | override.attributes, blocks=[*kept, *override.blocks])
