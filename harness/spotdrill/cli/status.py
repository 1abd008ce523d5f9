"""`spotdrill status`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from spotdrill.aws import Json
from spotdrill.cli import flags, standing
from spotdrill.driver.control import exports


@click.command("status")
@flags.file_flag
@click.option("--json", "as_json", is_flag=True, help="For a script.")
@click.option("--env", "as_exports", is_flag=True, help='Only what a client needs: eval "$(spotdrill status --env)".')
def command(file: Path | None, as_json: bool, as_exports: bool) -> None:
    """Show the standing testbed's tasks and messages."""
    status = standing.ask(file, {})
    if as_json:
        click.echo(json.dumps(status, indent=2))
    else:
        click.echo("\n".join(exports(status["environment"]) if as_exports else _lines(status)))


def _lines(status: Json) -> Iterator[str]:
    jobs, queues, messages = status["jobs"], status["queues"], status["messages"]
    yield f"Up for {status['seconds']:.0f}s. {jobs['done']} of {jobs['sent']} jobs are done."
    yield from _table(
        ("TASK", "PROVIDER", "ZONE", "STATUS", "DESIRED", "HOLDING", "EXIT"), [it.values() for it in status["tasks"]]
    )
    yield from _table(("QUEUE", "VISIBLE", "IN FLIGHT", "DELAYED"), [it.values() for it in queues])
    yield from _table(("MESSAGE", "QUEUE", "RECEIVES", "STATE"), [_message(it) for it in messages])
    if more := sum(it["visible"] + it["in_flight"] + it["delayed"] for it in queues) - len(messages):
        yield f"and {more} more"


def _message(message: Json) -> tuple[object, ...]:
    wait = f"{message['visible_in']:.0f}s"
    state = f"taken by {message['taken_by']}, hidden for {wait}" if message["taken_by"] else f"delayed for {wait}"
    name = ", ".join(message["jobs"]) or f"{message['id']} (no job id)"
    return name, message["queue"], message["receives"], state if message["visible_in"] else "visible"


def _table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [["" if it is None else str(it) for it in row] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if rows:
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
