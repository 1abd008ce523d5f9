"""`spotdrill replay`."""

import dataclasses
import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from spotdrill.cli import flags
from spotdrill.cli.conclusion import conclude
from spotdrill.errors import SpecError

if TYPE_CHECKING:
    from spotdrill.checks.result import ScenarioResult


@click.command("replay")
@click.argument("path", type=flags.PATH, default="spotdrill-out", metavar="[DIR]")
@click.option("--repeat", type=click.IntRange(1, 1000), default=10, show_default=True, metavar="N", help="How often.")
@click.option("-f", "--file", type=flags.PATH, metavar="FILE", help="The testbed file, for its folder and its values.")
@click.option(
    "--out", type=flags.PATH, metavar="DIR", help="Where results go.  [default: replay, in the scenario's folder]"
)
@flags.stage_flags
def command(
    path: Path,
    repeat: int,
    file: Path | None,
    out: Path | None,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
) -> None:
    """Run a saved failure again, with its settings and seed, on the worker as it is now.

    DIR is a scenario's folder, or a run's, which stands for its first failure.
    """
    began = time.monotonic()
    from spotdrill.checks.result import worst_of
    from spotdrill.cli.earlier import holds_the_replayed
    from spotdrill.driver.options import Options, run_folders
    from spotdrill.driver.scenario_folder import in_the_way
    from spotdrill.driver.suite import all_of, open_suite, run_engine
    from spotdrill.explore.replay import open_saved, outcome
    from spotdrill.report.folder import REPLAY, claim_folder
    from spotdrill.report.progress import Progress
    from spotdrill.report.run import RunResult, begin_run, save_reports

    saved = open_saved(path, file)
    plan, then, source = saved.plan, saved.began, Path(saved.result.folder)
    if out and holds_the_replayed(out, source):
        raise SpecError(f"{out} holds the run that is being replayed. Choose another with --out.")
    if not out and (source / REPLAY).is_symlink():
        raise in_the_way(source / REPLAY)
    if then.backend == "url" and not backend:
        raise SpecError("This ran against a backend's URL, which is not saved. Give it again with --backend.")
    runtime = runtime or ("docker" if then.runtime == "docker" else "process")

    async def replay() -> list["ScenarioResult"]:
        async with open_suite(
            [plan], Options(folder, then.seed, runtime, backend or then.backend, then.real_time)
        ) as suite:
            progress.watch(suite)
            return await all_of(suite.run_once(plan, it) for it in run_folders(folder / plan.name, repeat))

    with claim_folder(out or source / REPLAY) as folder:
        begin_run(folder, [plan.name], then.seed, repeat, file=saved.file)
        with Progress(len(plan.name)) as progress:
            runs = run_engine(replay())
            progress.finished(worst_of(runs))
        result = RunResult.of([worst_of(runs)], then.seed)
        save_reports(folder, result)
    digest = dataclasses.replace(result.digest, rerun=lambda _: "", notes=[outcome(saved.result, runs)])
    conclude(digest, time.monotonic() - began, folder)
