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
    """Show the standing testbed's services, tasks, alarms and messages."""
    status = standing.ask(file, {})
    if as_json:
        click.echo(json.dumps(status, indent=2))
    else:
        click.echo("\n".join(exports(status["environment"]) if as_exports else _lines(status)))


def _lines(status: Json) -> Iterator[str]:
    jobs, queues, messages = status["jobs"], status["queues"], status["messages"]
    yield f"Up for {status['seconds']:.0f}s. {jobs['done']} of {jobs['sent']} jobs are done."
    yield from _droughts(status["droughts"]) if status["droughts"] else ()
    services = [_service(service) for service in status["services"]]
    yield from _table(("SERVICE", "DESIRED", "RUNNING", "PENDING", "RANGE", "DEPLOYMENT"), services)
    yield from _table(("ALARM", "STATE", "VALUE", "ACTIONS"), [_alarm(alarm) for alarm in status["alarms"]])
    yield from _table(
        ("TASK", "PROVIDER", "ZONE", "STATUS", "DESIRED", "HOLDING", "EXIT"), [row.values() for row in status["tasks"]]
    )
    yield from _table(("QUEUE", "VISIBLE", "IN FLIGHT", "DELAYED"), [queue.values() for queue in queues])
    yield from _table(("MESSAGE", "QUEUE", "RECEIVES", "STATE"), [_message(message) for message in messages])
    if more := sum(queue["visible"] + queue["in_flight"] + queue["delayed"] for queue in queues) - len(messages):
        yield f"and {more} more"


def _droughts(droughts: Sequence[Json]) -> Iterator[str]:
    from spotdrill.spec.values import format_duration  # pydantic is slow to import, and most calls have no drought

    zones: dict[float | None, list[str]] = {}
    for drought in droughts:
        zones.setdefault(drought["ends_in"], []).append(drought["zone"])
    for seconds, names in zones.items():
        length = "with no end" if seconds is None else f"for another {format_duration(round(seconds))}"
        yield f"Spot is dry in {', '.join(names)}, {length}."


def _service(service: Json) -> tuple[object, ...]:
    bounds = "-".join(map(str, service["range"] or ()))
    return service["name"], service["desired"], service["running"], service["pending"], bounds, service["deployment"]


def _alarm(alarm: Json) -> tuple[object, ...]:
    value = "no data" if alarm["value"] is None else f"{alarm['value']:g}"
    return alarm["name"], alarm["state"], value, "enabled" if alarm["actions_enabled"] else "disabled"


def _message(message: Json) -> tuple[object, ...]:
    wait = f"{message['visible_in']:.0f}s"
    state = f"taken by {message['taken_by']}, hidden for {wait}" if message["taken_by"] else f"delayed for {wait}"
    name = ", ".join(message["jobs"]) or f"{message['id']} (no job id)"
    return name, message["queue"], message["receives"], state if message["visible_in"] else "visible"


def _table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [["" if cell is None else str(cell) for cell in row] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if rows:
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
