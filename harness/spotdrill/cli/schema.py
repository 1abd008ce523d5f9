"""`spotdrill schema`."""

import json
from typing import Literal

import click


@click.command("schema")
@click.argument("kind", type=click.Choice(["testbed", "scenario"]))
def command(kind: Literal["testbed", "scenario"]) -> None:
    """Print the JSON Schema of a testbed file or a scenario file, for editors."""
    from spotdrill.spec.schema import schema_of

    click.echo(json.dumps(schema_of(kind), indent=1))
