"""`spotdrill explore`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from spotdrill.cli import flags
from spotdrill.cli.conclusion import conclude
from spotdrill.errors import SpecError

if TYPE_CHECKING:
    from spotdrill.checks.result import ScenarioResult

_NAME_WIDTH = 36


def _parse_budget(ctx: click.Context, param: click.Parameter, text: str) -> float:
    from spotdrill.spec.values import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(f"It {error}.") from None


@click.command("explore", cls=flags.WithWorker, options_metavar="[OPTIONS] [-- WORKER COMMAND]")
@flags.file_flag
@flags.out_flag
@click.option(
    "--budget", default="60s", show_default=True, metavar="TIME", callback=_parse_budget, help="For beginning trials."
)
@click.option("--fail-fast", is_flag=True, help="Shrink the first failure, and look no further.")
@flags.stage_flags
@flags.real_time_flag
@flags.seed_flag
@flags.shard_flag
def command(
    file: Path | None,
    out: Path,
    budget: float,
    fail_fast: bool,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
    real_time: bool,
    seed: int,
    shard: tuple[int, int] | None,
) -> None:
    """Try faults at every distinct call boundary, then pairs of faults, and shrink what fails.

    Each distinct failure is written as a scenario file. A boundary that was not covered makes the verdict inconclusive.
    """
    began = time.monotonic()
    import msgspec

    from spotdrill.driver.options import Options
    from spotdrill.driver.suite import open_suite, run_engine
    from spotdrill.explore.search import Bounds, Exploration
    from spotdrill.load.document import Document
    from spotdrill.load.plan import make_plan
    from spotdrill.report.coverage import Coverage
    from spotdrill.report.folder import claim_folder
    from spotdrill.report.manifest import Shard
    from spotdrill.report.progress import Progress
    from spotdrill.report.run import RunResult, begin_run, save_manifest, save_reports

    testbed = flags.open_testbed(file)
    whole = [make_plan("clean", testbed, Document.of({}, "clean"))]
    if not whole[0].testbed.queues:
        raise SpecError("This testbed has no queue, so it has no calls to explore. Use `spotdrill run`.")

    async def explore() -> RunResult:
        def record(coverage: Coverage) -> None:
            names = tuple(it.name for it in exploration.results)
            save_manifest(folder, msgspec.structs.replace(manifest, scenarios=names, coverage=coverage))

        def on_result(result: "ScenarioResult", is_news: bool) -> None:
            if is_news:
                record(unfinished)  # so that a crash keeps the failures so far
                progress.finished(result)

        async with open_suite(whole, Options(folder, seed, runtime, backend, real_time, traces=True)) as suite:
            progress.watch(suite)
            exploration = Exploration(suite, testbed, Bounds(budget, seed, shard or (1, 1), fail_fast), on_result)
            await exploration.run()
        record(exploration.coverage)
        return RunResult.of(exploration.results, seed, exploration.coverage)

    unfinished, part = Coverage(stopped="The exploration was cut short."), shard and Shard.of(*shard, "explore", whole)
    with claim_folder(out) as folder:
        manifest = begin_run(folder, ["clean"], seed, 1, part, file or flags.default_file(), unfinished)
        with Progress(_NAME_WIDTH) as progress:
            result = run_engine(explore())
        save_reports(folder, result)
    conclude(result.digest, time.monotonic() - began, folder)
