"""`spotdrill run`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click
from click.shell_completion import CompletionItem

from spotdrill.cli import flags
from spotdrill.cli.conclusion import conclude
from spotdrill.errors import SpecError

if TYPE_CHECKING:
    from spotdrill.load.plan import Plan

_LEARNED_NAME_WIDTH = 32


def _complete(ctx: click.Context, param: click.Parameter, begun: str) -> list[CompletionItem]:
    from spotdrill.load.suite import named_scenarios

    file = ctx.params.get("file")
    names = [CompletionItem(it) for it in named_scenarios(file.parent if file else Path()) if it.startswith(begun)]
    return names or [CompletionItem(begun, type="file")]


@click.command("run", cls=flags.WithWorker)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]... [-- WORKER COMMAND]", shell_complete=_complete)
@flags.file_flag
@flags.out_flag
@click.option("--quick", is_flag=True, help="Run the nine scenarios that wait out no timer of the worker's.")
@flags.stage_flags
@flags.real_time_flag
@flags.seed_flag
@click.option(
    "--repeat", type=click.IntRange(1, 1000), default=1, metavar="N", help="Run each N times. One failure fails it."
)
@flags.shard_flag
def command(
    scenarios: tuple[str, ...],
    file: Path | None,
    out: Path,
    quick: bool,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
    real_time: bool,
    seed: int,
    repeat: int,
    shard: tuple[int, int] | None,
) -> None:
    """Run scenarios against a worker, and give a verdict.

    A SCENARIO is a name from `spotdrill list`, or a path. With none, the standard suite runs: the bundled
    scenarios, and faults at each call that the worker is seen to make.
    """
    began = time.monotonic()
    if quick and scenarios:
        raise SpecError("--quick chooses the scenarios itself. Leave it out, or name none.")

    from spotdrill.load.suite import QUICK, STANDARD, make_plans

    names = scenarios or (QUICK if quick else STANDARD)
    testbed = flags.open_testbed(file)
    plans = make_plans(testbed, names)

    from spotdrill.driver.options import Options
    from spotdrill.driver.suite import run_engine, run_plans
    from spotdrill.explore.learning import Learner
    from spotdrill.report.folder import claim_folder
    from spotdrill.report.manifest import Shard
    from spotdrill.report.progress import Progress
    from spotdrill.report.run import RunResult, begin_run, save_reports

    part = Shard.of(*shard, "run", plans) if shard else None
    plans = _share(plans, *shard) if shard else plans
    with claim_folder(out) as folder:
        manifest = begin_run(folder, [plan.name for plan in plans], seed, repeat, part, file or flags.default_file())
        learner = Learner(testbed, QUICK if quick else scenarios, plans, folder, manifest)
        width = _LEARNED_NAME_WIDTH if learner.has_more_to_learn else 0
        with Progress(max(width, *map(len, manifest.scenarios))) as progress:
            options = Options(folder, seed, runtime, backend, real_time, repeat)
            results = run_engine(run_plans(plans, options, progress.watch, progress.finished, learner.plans_after))
        result = RunResult.of(results, seed)
        save_reports(folder, result)
    conclude(result.digest, time.monotonic() - began, folder)


def _share(plans: list["Plan"], index: int, count: int) -> list["Plan"]:
    """Every shard runs `clean`, which tells a broken machine from a broken worker."""
    others = sorted((it for it in plans if it.name != "clean"), key=lambda it: (bool(it.skipped_because), it.name))
    own = {"clean", *(it.name for it in others[index - 1 :: count])}
    share = [it for it in plans if it.name in own]
    if all(it.skipped_because for it in share):
        raise SpecError(f"Shard {index}/{count} would have no scenario to run. Use fewer shards.")
    return share
