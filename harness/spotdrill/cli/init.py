"""`spotdrill init`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from spotdrill.cli import flags
from spotdrill.errors import SpecError

if TYPE_CHECKING:
    from spotdrill.load.plan import Plan
    from spotdrill.spec.source import Source


@click.command("init", cls=flags.WithWorker)
@click.argument("source", required=False, type=click.Path(path_type=Path), metavar="[FILE] [-- WORKER COMMAND]")
@click.option(
    "-f",
    "--file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The file to write.  [default: spotdrill.yaml]",
)
@click.option("--service", "services", multiple=True, metavar="NAME", help="A service to test. May be repeated.")
@click.option(
    "--parameter", "parameters", multiple=True, metavar="NAME=VALUE", help="A parameter, variable or placeholder."
)
@click.option(
    "--var-file", "var_files", multiple=True, metavar="FILE", help="A file of Terraform's variables. May be repeated."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option("--no-run", is_flag=True, help="Only write the file. Start nothing.")
@flags.stage_flags
def command(
    source: Path | None,
    file: Path | None,
    services: tuple[str, ...],
    parameters: tuple[str, ...],
    var_files: tuple[str, ...],
    force: bool,
    no_run: bool,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
) -> None:
    """Write a spotdrill.yaml, then run the worker with no faults to see what it needs, and what shows a job done.

    FILE is a CloudFormation template, a Terraform module's folder or the JSON of `terraform show`, an ECS task
    definition, a Compose file, a Dockerfile or the worker's script. By default it is the first of those that is here.
    """
    file = file or flags.default_file() or Path(flags.DEFAULT_FILES[0])
    _refuse_same(file, source)
    if file.is_symlink():
        raise SpecError(f"{file} is a link, and was left as it is. Name another file with -f.")
    if file.exists() and not force:
        raise SpecError(f"{file} exists, and was left as it is. Replace it with --force, or name another with -f.")

    from spotdrill.checks.hints import as_lines
    from spotdrill.cli import first_testbed
    from spotdrill.cli.first_runs import first_runs
    from spotdrill.load.sources import is_module
    from spotdrill.spec.source import Source

    files = tuple(filter(None, var_files)) if var_files else None
    wanted = Source(file="", services=services, parameters=_values(parameters), var_files=files)
    passed_over: list[str] = []
    if flags.worker_words() is None and (source is None or (source.is_dir() and not is_module(source))):
        source, passed_over = first_testbed.find_source(source or Path(), wanted)
    origin, lines, notes = _first_lines(source, wanted, file.parent)
    _refuse_same(file, None if flags.worker_words() else Path(origin))
    lines.insert(0, first_testbed.HEADER)
    plan, remarks = _clean_plan(lines, file)
    remarks += () if plan else notes
    wants_done = not plan or bool(plan.testbed.queues)
    examples = [first_testbed.DONE_HEADER, *(f"# {line}" for line in first_testbed.DONE_EXAMPLES)]
    written = _write(file, [*lines, *(examples if wants_done else ())], replace=force)
    _say(f"Wrote {file} from {origin}.")
    for remark in (*remarks, *passed_over):
        _say(f"  {remark}")
    run = f"`spotdrill run{'' if str(file) in flags.DEFAULT_FILES else f' -f {file}'}`"
    if not plan or no_run or not wants_done:
        first = "Set what is missing" if not plan else "Choose `done:`" if wants_done else "State what you `expect:`"
        return _say(f"\n{first} in {file}, then {run}.")

    _say("\nRunning the worker with no faults.")
    offers, needs = first_runs(plan, lambda more: _clean_plan([*lines, *as_lines(more)], file)[0], runtime, backend)
    if needs and file.read_text(encoding="utf-8") == written:
        lines += [first_testbed.NEEDS_HEADER, *as_lines(needs)]
        written = _write(file, [*lines, *examples], replace=True)
    if not offers:
        return _say(f"\nMend {file} until {run.replace('run', 'run clean', 1)} offers a `done:` line.")
    chosen = _choose(offers)
    if file.read_text(encoding="utf-8") == written:  # it may have been edited during the run
        offered = (line if line == chosen else f"# {line}" for line in offers)
        _write(file, [*lines, first_testbed.DONE_HEADER, *offered], replace=True)
    elif chosen:
        return _say(f"\n{file} has changed. Add `{chosen}` to it, then {run}.")
    return _say(f"\nNow {run}." if chosen else f"\nKeep one of them in {file}, without its `#`, then {run}.")


def _refuse_same(file: Path, source: Path | None) -> None:
    if source and file.exists() and source.exists() and file.samefile(source):
        raise SpecError(f"{file} is both the file to read and the file to write. Name another with -f.")


def _values(parameters: tuple[str, ...]) -> dict[str, str]:
    if bare := next((it for it in parameters if "=" not in it), None):
        raise SpecError(f"--parameter {bare} has no value. Write it like {bare}=VALUE.")
    return {name: value for name, _, value in (it.partition("=") for it in parameters)}


def _first_lines(source: Path | None, wanted: "Source", folder: Path) -> tuple[str, list[str], tuple[str, ...]]:
    """What they come from, the lines, and what could not be used."""
    from spotdrill.cli import first_testbed
    from spotdrill.load.overlay import notes_of
    from spotdrill.load.sources import import_file

    if (words := flags.worker_words()) is not None or source is None:
        if source or not words:
            raise SpecError("Give either a file, or a command after --, as in `spotdrill init -- python worker.py`.")
        return "the command", first_testbed.of_command(words, folder), ()
    if first_testbed.is_program(source):
        return str(source), first_testbed.of_command(first_testbed.command_for(source), folder), ()
    source = source.parent if source.name.endswith((".tf", ".tf.json")) and source.is_file() else source
    var_files = wanted.var_files and tuple(os.path.relpath(name, folder) for name in wanted.var_files)
    imported = import_file(
        wanted.model_copy(update={"file": os.path.relpath(source, folder), "var_files": var_files}), folder
    )
    return str(source), first_testbed.of_import(imported), notes_of([gap for gap in imported.gaps if not gap.blocks])


def _clean_plan(lines: list[str], file: Path) -> tuple["Plan | None", list[str]]:
    """With what could not be used. There is no plan while the file lacks something."""
    from spotdrill.load.document import parse_document
    from spotdrill.load.plan import testbed_document
    from spotdrill.load.suite import make_plans

    try:
        document = testbed_document(parse_document("\n".join(lines), str(file)), file.resolve().parent)
        return make_plans(document, ["clean"])[0], list(document.notes)
    except SpecError as error:
        return None, str(error).splitlines()


def _choose(offers: list[str]) -> str | None:
    """Never guessed, even where there is one: a claim or a "started" row holds the id too."""
    _say("These held a job's id. The one for `done:` comes only after the work is stored.")
    for number, line in enumerate(offers, 1):
        _say(f"  {number}  {line}")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    number = click.prompt("Which is it? 0 decides later", type=click.IntRange(0, len(offers)), default=0)
    return offers[number - 1] if number else None


def _write(file: Path, lines: list[str], replace: bool) -> str:
    text = "\n".join([*lines, ""])
    try:
        if replace:
            file.unlink(missing_ok=True)  # and not written over, since it may have a second name
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise SpecError(f"{file} cannot be written: {error.strerror}. Name another with -f.") from None
    return text


def _say(text: str) -> None:
    from spotdrill.report.text import printable

    click.echo(printable(text))
