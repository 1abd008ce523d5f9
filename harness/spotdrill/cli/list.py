"""`spotdrill list`."""

from pathlib import Path

import click

from spotdrill.cli import flags


@click.command("list")
@flags.file_flag
def command(file: Path | None) -> None:
    """List the bundled scenarios, and those in scenarios/ beside the testbed file."""
    from spotdrill.load.document import read_document
    from spotdrill.load.suite import QUICK, STANDARD, named_scenarios
    from spotdrill.report.text import printable

    paths = named_scenarios(file.parent if file else Path())
    width = max(map(len, paths))
    for name in dict.fromkeys([*STANDARD, *paths]):
        suite = "quick" if name in QUICK else "standard" if name in STANDARD else ""
        description = " ".join(str(read_document(paths[name]).data.get("description", "")).split())
        click.echo(printable(f"{name:<{width}}  {suite:<8}  {description}"))
