"""`spotdrill check`."""

from pathlib import Path

import click

from spotdrill.cli import flags
from spotdrill.cli.conclusion import conclude


@click.command("check")
@click.argument("paths", nargs=-1, type=flags.PATH, metavar="[PATH]...")
@click.option("--out", type=flags.PATH, metavar="DIR", help="Write the reports of the whole here.")
def command(paths: tuple[Path, ...], out: Path | None) -> None:
    """Judge saved histories again, and merge shards. Nothing is started.

    A PATH is a run's folder, a scenario's folder, or a history.jsonl; by default spotdrill-out.
    A missing shard is inconclusive.
    """
    from spotdrill.report import terminal
    from spotdrill.report.folder import DEFAULT_OUT, REPORTS, claim_folder
    from spotdrill.report.merge import merge
    from spotdrill.report.run import save_reports

    result = merge(paths or [Path(DEFAULT_OUT)])
    # An exploration has hundreds of trials, which its notes sum up.
    shown = [it for it in result.scenarios if not result.coverage or it.verdict == "inconclusive"]
    for scenario in shown:
        terminal.say(terminal.headline(scenario, max(len(it.name) for it in shown)))
    if out:
        with claim_folder(out, REPORTS):
            save_reports(out, result)
    conclude(result.digest, None, out)
