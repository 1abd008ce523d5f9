"""The text of a first testbed file, from what a project's folder already holds."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from spotdrill.errors import SpecError
from spotdrill.load.importers.imported import Imported
from spotdrill.load.sources import import_file, is_module
from spotdrill.load.text_files import read_text
from spotdrill.spec.source import Source

# Those that say most about production come first.
_TEMPLATES = ("cdk.out/*.template.json", "*.template.json", "template.y*ml", "template.json")
_CANDIDATES = (
    "*task*def*.json", ".aws/*task*def*.json", "compose.y*ml", "docker-compose.y*ml", "Dockerfile",
    "worker.py", "worker.js", "worker.mjs", "main.py", "app.py", "index.js",
)  # fmt: skip
_NOT_ROOTS = re.compile(r"\..*|modules?|node_modules|vendor|venv|examples?|tests?")
_SEARCH_DEPTH = 4
_INTERPRETERS = {
    ".py": "python",
    ".js": "node",
    ".mjs": "node",
    ".cjs": "node",
    ".rb": "ruby",
    ".php": "php",
    ".sh": "sh",
}
_QUEUE_VARIABLE = re.compile(r"""["'.]((?=\w*(?:QUEUE|SQS))[A-Z_]{1,60}_(URL|NAME))\b""")

HEADER = "# What spotdrill tests. `spotdrill doctor` reviews it, and `spotdrill run` gives a verdict."
NEEDS_HEADER = "# What the worker was seen to need."
DONE_HEADER = (
    "# What shows that a job is done. With none, no run can pass. Choose what comes only after the work is stored."
)
DONE_EXAMPLES = (
    "done: {log: '^stored '}",
    "done: {writes: {dynamodb: results}}",
    "done: {check: \"psql -Atc 'select id from results'\"}",
)
_QUEUE = ["# queue:  # state production's figures", "#   visibility_timeout: 30s", "#   max_receive_count: 5"]
_JOBS = [
    "# jobs:",
    """#   body: '{"id": "${job.id}"}'  # a message that the worker understands, with the id in it""",
    "#   max_duration: 30s  # the longest that a healthy job takes",
]


def find_source(here: Path, wanted: Source) -> tuple[Path, list[str]]:
    """The first that can be used, with a remark on each Terraform module that was passed over.

    Of several stacks, only some hold a service.
    """

    def matches(patterns: Sequence[str]) -> Iterator[Path]:
        return (path for pattern in patterns for path in sorted(here.glob(pattern)))

    modules = sorted(
        _modules(here), key=lambda folder: not re.search("(?<!non)(?<!non-|pre-)(?<!pre)prod|live", str(folder))
    )
    refusals: dict[Path, SpecError] = {}
    for path in (*matches(_TEMPLATES), *modules, *matches(_CANDIDATES)):
        try:
            if not is_program(path):
                import_file(wanted.model_copy(update={"file": str(path)}), Path())
        except SpecError as error:
            refusals[path] = error
        else:
            passed = (folder for folder in modules if folder != path and not (path in modules and folder in refusals))
            return path, [
                f"Passed over the Terraform in {folder}. {refusals.get(folder, 'Name it to use it.')}"
                for folder in passed
            ]
    raise next(iter(refusals.values()), None) or SpecError(
        "There is no template, Terraform module, task definition, Compose file, Dockerfile or worker here. Name one, "
        "as in `spotdrill init deploy/task-definition.json`, or give a command: `spotdrill init -- python worker.py`."
    )


def _modules(here: Path) -> Iterator[Path]:
    for folder, inner, _ in os.walk(here):
        is_deep = len(Path(folder).relative_to(here).parts) >= _SEARCH_DEPTH
        inner[:] = [] if is_deep else sorted(name for name in inner if not _NOT_ROOTS.fullmatch(name))
        yield from [Path(folder)] if is_module(Path(folder)) else []


def is_program(path: Path) -> bool:
    return path.suffix in _INTERPRETERS


def command_for(program: Path) -> list[str]:
    """In the project's own environment, which need not be the one that spotdrill is installed in."""
    if not program.is_file():
        raise SpecError(f"{program}: is not a file. Check the path.")
    interpreter = _INTERPRETERS[program.suffix]
    if interpreter == "python":
        choices = (".venv/bin/python", "venv/bin/python", "python", "python3")
        interpreter = next((choice for choice in choices if shutil.which(choice)), interpreter)
    return [interpreter, str(program)]


def of_command(words: Sequence[str], folder: Path) -> list[str]:
    lines = ["worker:", f"  command: {_scalar(shlex.join(words))}  # not run through a shell"]
    if (here := os.path.relpath(Path.cwd(), folder.resolve())) != ".":
        lines.append(f"  cwd: {_scalar(here)}")
    if variables := _queue_variables(words):
        lines += ["  env:", *(f"    {name}: ${{queue.{part.lower()}}}" for name, part in variables.items())]
    lines.append("  # stop_timeout: 30s  # state production's stopTimeout")
    return [*lines, *_QUEUE, *_JOBS]


def of_import(imported: Imported) -> list[str]:
    source, services = imported.source, imported.data["services"]
    stated = source.model_dump(mode="json", exclude_defaults=True)
    if imported.kind == "Compose file":  # so that a new service cannot change the guess
        stated["services"] = imported.chosen
    lines = [
        f"from: {_scalar(source.file if len(stated) == 1 else stated)}  # read on every run; settings here override it"
    ]
    own = {name: list(_service_lines(imported, name)) for name in services}
    if len(services) > 1:
        lines.append("# services:")
        for name, settings in own.items():
            lines += _commented([f"{name}:", *_indented(settings)], "  ") if settings else []
    elif settings := next(iter(own.values())):
        block = ["worker:", *_indented(settings)]
        lines += _commented(block) if all(line.startswith("#") for line in settings) else block
    functions = imported.get(("automation", "functions")) or {}
    if inline := [name for name, function in functions.items() if "source" in function]:
        lines += ["# automation:  # to run other code than the template's own", "#   functions:"]
        lines += [f"#     {name}: {{code: FOLDER}}" for name in inline]
    if any(gap.filled_by[-1:] == ("visibility_timeout",) for gap in imported.gaps):
        lines += _QUEUE
    return [*lines, *(_JOBS if imported.data.get("queues") else ["# expect: {max_downtime: 5m}"])]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _commented(lines: list[str], indent: str = "") -> list[str]:
    """With one `#` at the margin, which an editor takes off a whole block at once."""
    return ["# " + indent + re.sub("^( *)# ", r"\1", line) for line in lines]


def _service_lines(imported: Imported, name: str) -> Iterator[str]:
    settings = imported.data["services"][name]
    dockerfile = next(
        (path for path in (imported.file.parent, imported.folder) if (path / "Dockerfile").is_file()), None
    )
    is_remote = ".dkr.ecr." in settings.get("image", "") or not settings.keys() & {"image", "build"}
    if is_remote and dockerfile and len(imported.data["services"]) == 1:
        context = _scalar(os.path.relpath(dockerfile, imported.folder))
        yield f"build: {context}  # the code here, in place of the deployed image"
    elif "build" not in settings and imported.kind != "Compose file":
        yield "# build: .  # or `image: NAME`; or `image: null` and a `command`, to run with no Docker"
    if imported.kind in ("Dockerfile", "Compose file") and "stop_timeout" not in settings:
        yield "# stop_timeout: 30s  # state production's stopTimeout"
    unset = [
        gap.filled_by[-1] for gap in imported.gaps if gap.is_unset and gap.filled_by[:-1] == ("services", name, "env")
    ]
    if unset:
        yield "# secrets:"
        yield from (f"#   {_scalar(key)}: ${{env.{key}}}" for key in unset)


def _queue_variables(words: Sequence[str]) -> dict[str, str]:
    """Where the worker's source reads one queue from a variable of its own. QUEUE_URL is always set."""
    found: dict[str, str] = {}
    for path in filter(is_program, map(Path, words)):
        with suppress(SpecError):
            found |= _QUEUE_VARIABLE.findall(read_text(path))
    found = {name: part for name, part in found.items() if not re.search("DLQ|DEAD|ENDPOINT", name)}
    is_one_queue = len(found) == len(set(found.values()))
    return {name: part for name, part in found.items() if name != "QUEUE_URL"} if is_one_queue else {}


def _scalar(value: object) -> str:
    """On one line."""
    text = yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, width=10**6, sort_keys=False)
    text = text.removesuffix("...\n").strip()
    return json.dumps(value, ensure_ascii=False) if "\n" in text else text
