"""The flags and arguments that several commands share."""

import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spotdrill.errors import SpecError

if TYPE_CHECKING:
    from spotdrill.load.document import Document

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_FILES = ("spotdrill.yaml", "spotdrill.yml")
PATH = click.Path(path_type=Path)  # which a shell can complete
_WORKER = "spotdrill.worker"

file_flag = click.option("-f", "--file", type=PATH, metavar="FILE", help="The testbed file.  [default: spotdrill.yaml]")
out_flag = click.option(
    "--out", type=PATH, default="spotdrill-out", show_default=True, metavar="DIR", help="Where results go."
)
seed_flag = click.option(
    "--seed", type=int, default=lambda: random.randrange(10**6), metavar="N", help="Fixes every random choice."
)
real_time_flag = click.option("--real-time", is_flag=True, help="Never skip idle time.")


def _parse_shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{text!r} is not a shard. Write it like 2/4, counting from 1.")
    return int(found[1]), int(found[2])


shard_flag = click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Do the Ith of N shares. `spotdrill check` merges them."
)


def stage_flags(command: F) -> F:
    runtime = click.option(
        "--runtime", type=click.Choice(["process", "docker"]), help="By default, docker for `image` or `build`."
    )
    backend = click.option(
        "--backend", metavar="embedded|localstack|URL", help="By default, localstack for the docker runtime."
    )
    return runtime(backend(command))


class WithWorker(click.Command):
    """A command that takes the worker's own command line after `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[_WORKER] = args[:split], args[split + 1 :]
        return super().parse_args(ctx, args)


def worker_words() -> Sequence[str] | None:
    words: Sequence[str] | None = click.get_current_context().meta.get(_WORKER)
    return words


def default_file() -> Path | None:
    return next((path for path in map(Path, DEFAULT_FILES) if path.exists()), None)


def open_testbed(file: Path | None) -> "Document":
    """A worker after `--` needs no file, and replaces the main service's command in one."""
    from spotdrill.load.document import Document
    from spotdrill.load.plan import load_testbed, read_testbed, testbed_document

    file, words = file or default_file(), worker_words()
    if words is None:
        if file is None:
            raise SpecError(
                "There is no spotdrill.yaml here. Name one with -f, write one with `spotdrill init`, "
                "or give the worker after --, as in `spotdrill run -- python worker.py`."
            )
        return read_testbed(file)
    worker = {"command": list(words), "cwd": str(Path.cwd())}
    if file is None:
        return testbed_document(Document.of({"worker": worker}, "the command line"), Path.cwd())
    document = read_testbed(file)
    main = load_testbed(document).main_service
    return document.overlaid(Document.of({"services": {main: worker}}, "the command line"))
