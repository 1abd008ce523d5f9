"""`spotdrill fault`."""

from pathlib import Path

import click

from spotdrill.aws import Json
from spotdrill.cli import flags, standing
from spotdrill.errors import SpecError

_BARE_VALUE = {"scale": "to", "send": "count", "sqs-error": "kind", "drought": "for", "deploy": "service"}


@click.command("fault")
@click.argument("name")
@click.argument("value", required=False)
@flags.file_flag
@click.option("--service", metavar="NAME", help="Only this service's tasks.")
@click.option("--zone", multiple=True, metavar="ZONE", help="Only this zone. A drought takes several.")
@click.option("--provider", metavar="NAME", help="Only FARGATE or FARGATE_SPOT tasks.")
@click.option("--for", "duration", metavar="TIME", help="How long a drought or a freeze lasts.")
@click.option("--lead", metavar="TIME", help="How long the metadata says STOPPED before the signal comes.")
@click.option("--count", metavar="N", help="How many calls go wrong.")
@click.option("--kind", metavar="KIND", help="For `send`: healthy, poison or stuck.")
@click.option("--on", metavar="CALL", help="For `sqs-error`: any, receive, delete, visibility or send.")
@click.option("--delay", metavar="TIME", help="For `sqs-error delay`.")
@click.option("--status", type=int, metavar="400|500", help="For `write-error`.")
def command(
    name: str, value: str | None, file: Path | None, zone: tuple[str, ...], duration: str | None, **given: object
) -> None:
    """Act on the standing testbed.

    \b
      interrupt | kill | desired-stopped [all | N | TASK]
      freeze [all | N | TASK] --for 2m
      drought [15m]
      deploy [SERVICE]
      scale N
      send [N]
      redeliver
      sqs-error [throttle | 500 | delay | reply-lost | partial-batch]
      write-error
    """
    if len(zone) > 1 and name != "drought":
        raise SpecError("Only a drought takes several zones. Give one --zone.")
    zones = {} if not zone else {"zones": zone} if name == "drought" else {"zone": zone[0]}
    settings: Json = {key: it for key, it in (given | zones | {"for": duration}).items() if it is not None}
    task = None
    if value is not None and (name in _BARE_VALUE or value == "all" or value.isdecimal()):
        settings[_BARE_VALUE.get(name, "tasks")] = int(value) if value.isdecimal() else value
    else:
        task = value
    reply = standing.ask(file, {"fault": {name: settings} if settings else name, "task": task})
    hit = reply.get("tasks") or reply.get("jobs")
    click.echo(f"{name}: {', '.join(hit) if hit else 'done'}")
