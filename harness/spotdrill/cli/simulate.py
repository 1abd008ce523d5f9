"""`spotdrill simulate`."""

import shlex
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
@click.option("--out", type=flags.PATH, metavar="DIR", help=f"Where results go.  [default: {SIMULATION_OUT}]")
@flags.seed_flag
def command(
    scenarios: tuple[str, ...], files: tuple[Path, ...], length: str | None, out: Path | None, seed: int
) -> None:
    """Simulate months of interruptions and droughts, with the cost.

    The scheduler, alarms and handlers are those of `run`, but tasks are inert, so no worker is needed.
    With no SCENARIO it simulates 30 days of what the testbed's `simulate` section describes.
    """
    began = time.monotonic()
    if not files and not (files := tuple(filter(None, [flags.default_file()]))):
        raise SpecError("There is no spotdrill.yaml here. Name one with -f, or write one with `spotdrill init`.")

    from spotdrill.checks.result import EXIT_STATUS, ScenarioResult
    from spotdrill.driver.suite import run_engine
    from spotdrill.report import terminal
    from spotdrill.report.folder import MANIFEST, SIMULATION_PAGE, claim_folder
    from spotdrill.report.text import printable
    from spotdrill.simulate.comparison import Comparison, verdict_of
    from spotdrill.simulate.table import as_text

    seconds, comparison = _seconds(length), Comparison(files, scenarios)
    with claim_folder(out or SIMULATION_OUT, (MANIFEST, "result.json", SIMULATION_PAGE)) as folder:
        results = run_engine(comparison.run(seed, seconds, folder))
    for outcomes in results:
        terminal.say("\n".join(map(printable, as_text(outcomes))) + "\n")
    outcomes = [outcome for compared in results for outcome in compared]
    words = ["spotdrill", "simulate", *scenarios, *(word for file in files for word in ("-f", str(file)))]
    again = shlex.join([*words, *(["--for", length] if length else []), "--seed", str(seed)])
    judged = [ScenarioResult(f"{it.name} on {it.file}", it.verdict, it.findings, reasons=it.reasons) for it in outcomes]
    if explanation := "\n".join(terminal.explanation(judged, lambda _: again)).strip("\n"):
        terminal.say(explanation + "\n")
    terminal.say(
        f"Seed {seed} took {time.monotonic() - began:.1f}s. The chart is in {printable(str(folder / SIMULATION_PAGE))}."
    )
    raise SystemExit(EXIT_STATUS[verdict_of(outcomes)])


def _seconds(length: str | None) -> float | None:
    from spotdrill.spec.values import parse_duration

    try:
        seconds = None if length is None else parse_duration(length)
    except ValueError as error:
        raise SpecError(f"--for {error}.") from None
    if seconds is not None and not 1 <= seconds <= 3650 * 86_400:
        raise SpecError(f"--for is {length}. Choose a length from 1s to 3650d.")
    return seconds
