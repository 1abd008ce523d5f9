"""A Dockerfile: what its image starts, and the variables that it sets."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from spotdrill.errors import SpecError
from spotdrill.load.document import Document, KeyPath, Origin
from spotdrill.load.importers.environment import Environment, Variable
from spotdrill.load.importers.imported import Imported
from spotdrill.load.importers.node import Node
from spotdrill.load.text_files import read_text

_HEREDOC = re.compile(r"(?:^|\s)<<-?[\"']?([A-Za-z_]\w*)")


@dataclass
class Stage:
    shell: tuple[str, ...] = ("/bin/sh", "-c")
    entry_point: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    env: dict[str, tuple[str, int]] = field(default_factory=dict)  # each with its line


def is_dockerfile(path: Path) -> bool:
    return re.search("dockerfile|containerfile", path.name, re.IGNORECASE) is not None


def read_stage(path: Path, target: str | None = None) -> Stage:
    """What a base image sets is not known here."""
    stages: dict[str, Stage] = {}
    stage, has_own_command = None, False
    for line, instruction, rest in _instructions(read_text(path)):
        if instruction == "FROM":
            base, *named = [word.lower() for word in rest.split() if not word.startswith("--")] or [""]
            parent = stages.get(base, Stage())
            stage = stages[named[-1] if named else ""] = replace(parent, env=dict(parent.env))
            has_own_command = False
        elif stage and instruction == "SHELL":
            stage.shell = _words(rest, stage)
        elif stage and instruction == "CMD":
            stage.command, has_own_command = _words(rest, stage), True
        elif stage and instruction == "ENTRYPOINT":
            stage.entry_point, stage.command = _words(rest, stage), stage.command if has_own_command else ()
        elif stage and instruction == "ENV":
            stage.env |= {name: (value, line) for name, value in _assignments(rest)}
    if stage is None:
        raise SpecError(f"{path}:1: has no FROM line, so it is not a Dockerfile. Check the path.")
    return stages.get(target.lower(), stage) if target else stage


def import_dockerfile(imported: Imported) -> None:
    name = str(imported.file)
    stage = read_stage(imported.file)
    origins: dict[KeyPath, Origin] = {(key,): Origin(name, line, ("ENV", key)) for key, (_, line) in stage.env.items()}
    root = Node(Document({}, {(): Origin(name, 1, ()), **origins}), (), {}, lambda raw: raw)
    context = _context(imported.file.resolve(), imported.folder.resolve())
    build = {"context": imported.relative(context), "dockerfile": os.path.relpath(imported.file.resolve(), context)}
    imported.put(("services", "worker", "build"), build, root)
    # The image keeps its own variables. Only those that lead to a queue must change.
    variables = [
        Variable(key, None if "$" in value else value, root[key], "is set at build time")
        for key, (value, _) in stage.env.items()
        if re.search("QUEUE|SQS", key) and ("$" not in value or key.endswith("URL"))
    ]
    environment = Environment(imported)
    environment.put(("services", "worker"), variables)
    environment.choose_queue("worker", root)


def _context(dockerfile: Path, folder: Path) -> Path:
    """Its own folder, unless more of what it copies is in the testbed's, as with `docker/Dockerfile`."""
    copies = (rest for _, it, rest in _instructions(read_text(dockerfile)) if it == "COPY" and "--from" not in rest)
    sources = [word.lstrip("/") for rest in copies for word in re.findall(r'[^\s"\[\],]+', rest)[:-1]]
    return max((dockerfile.parent, folder), key=lambda it: sum(os.path.exists(it / source) for source in sources))


def _instructions(text: str) -> Iterator[tuple[int, str, str]]:
    lines = enumerate(text.split("\n"), 1)
    first, begun = 0, ""
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        first, begun = first if begun else number, begun + line.rstrip()
        if begun.endswith("\\"):
            begun = begun[:-1]
            continue
        instruction, rest, *_ = [*begun.split(None, 1), "", ""]
        for end in _HEREDOC.findall(rest) if instruction.upper() in ("RUN", "COPY", "ADD") else ():
            next((inside for _, inside in lines if inside.strip() == end), None)
        yield first, instruction.upper(), rest
        begun = ""


def _words(rest: str, stage: Stage) -> tuple[str, ...]:
    """Docker runs whatever is not a JSON list through the shell, a list in single quotes included."""
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(rest), list):
            return tuple(map(str, words))
    return (*stage.shell, rest)


def _assignments(rest: str) -> list[tuple[str, str]]:
    try:
        words = shlex.split(rest)
    except ValueError:
        return []
    if words and "=" not in words[0]:
        return [(words[0], " ".join(words[1:]))]
    return [(name, value) for name, _, value in (word.partition("=") for word in words)]
