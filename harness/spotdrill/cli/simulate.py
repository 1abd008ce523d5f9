"""`spotdrill simulate`."""

import functools
import shlex
import signal
import time
from pathlib import Path

import click

from spotdrill.cli import flags
from spotdrill.cli.earlier import SIMULATION_OUT
from spotdrill.errors import SpecError


@click.command("simulate")
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
@click.option(
    "-f", "--file", "files", type=flags.PATH, multiple=True, metavar="FILE",
    help="A testbed file. Give several to compare them.  [default: spotdrill.yaml]",
)  # fmt: skip
@click.option("--for", "length", metavar="DURATION", help="How long to simulate, in place of a scenario's `duration`.")
@click.option("--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Try each set-up with N seeds.")
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B,C",
    help="Try each value of a setting, as in service.desired_count=1,2,4. Give several to try every combination.",
)  # fmt: skip
@click.option(
    "--assumptions/--no-assumptions", default=None,
    help="Try other values of `assume`.  [default: in a sweep, and wherever it is quick]",
)  # fmt: skip
@click.option("--out", type=flags.PATH, metavar="DIR", help=f"Where results go.  [default: {SIMULATION_OUT}]")
@flags.seed_flag
def command(
    scenarios: tuple[str, ...],
    files: tuple[Path, ...],
    length: str | None,
    repeat: int,
    vary: tuple[str, ...],
    assumptions: bool | None,
    out: Path | None,
    seed: int,
) -> None:
    """Simulate months of interruptions and droughts, with the cost.

    The scheduler, alarms and handlers are those of `run`, but tasks are inert, so no worker is needed.
    With no SCENARIO it simulates 30 days of what the testbed's `simulate` section describes.
    """
    began = time.monotonic()
    if not files and not (files := tuple(filter(None, [flags.default_file()]))):
        raise SpecError("There is no spotdrill.yaml here. Name one with -f, or write one with `spotdrill init`.")

    from spotdrill.checks.result import EXIT_STATUS
    from spotdrill.report import terminal
    from spotdrill.report.folder import MANIFEST, SIMULATION_PAGE, claim_folder
    from spotdrill.report.text import printable
    from spotdrill.simulate.comparison import Comparison
    from spotdrill.simulate.outcome import Outcome
    from spotdrill.simulate.plans import parse_length, read_plans
    from spotdrill.simulate.variations import parse_variations

    # asyncio would put off Ctrl-C until the next `await`, but it leaves a handler that is not the default alone.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, functools.partial(signal.default_int_handler))
    seconds, variations = parse_length(length, "--for"), parse_variations(vary)
    comparison = Comparison(read_plans(files, scenarios), seed, seconds, repeat, variations, assumptions)

    def again(run: Outcome) -> str:
        options = [*(("-f", str(file)) for file in files), *([("--for", length)] if length else [])]
        options += [*(("--vary", f"{key}={value}") for key, value in run.settings.items()), ("--seed", str(run.seed))]
        return shlex.join(["spotdrill", "simulate", *scenarios, *(word for option in options for word in option)])

    with claim_folder(out or SIMULATION_OUT, (MANIFEST, "result.json", SIMULATION_PAGE)) as folder:
        study = comparison.run(folder, again)
    terminal.say("\n".join(study.lines()))
    seeds = f"Seed {seed}" if repeat == 1 else f"Seeds {seed} to {seed + repeat - 1}"
    page = printable(str(folder / SIMULATION_PAGE))
    terminal.say(f"{seeds} took {time.monotonic() - began:.1f}s. The chart is in {page}.")
    raise SystemExit(EXIT_STATUS[study.verdict])
