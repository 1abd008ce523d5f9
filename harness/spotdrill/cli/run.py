"""`spotdrill run`."""

import shlex
import time
from pathlib import Path
from typing import Literal

import click

from spotdrill.cli import flags
from spotdrill.errors import SpecError


@click.command("run", cls=flags.WithWorker)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]... [-- WORKER COMMAND]")
@flags.file_flag
@flags.out_flag
@click.option("--quick", is_flag=True, help="Run the nine scenarios that wait out no timer of the worker's.")
@flags.stage_flags
@flags.real_time_flag
@flags.seed_flag
def command(
    scenarios: tuple[str, ...],
    file: Path | None,
    out: Path | None,
    quick: bool,
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
    real_time: bool,
    seed: int,
) -> None:
    """Run scenarios against a worker, and give a verdict.

    A SCENARIO is a name from `spotdrill list`, or a path. With none, the standard suite runs.
    """
    began = time.monotonic()
    if quick and scenarios:
        raise SpecError("--quick chooses the scenarios itself. Leave it out, or name none.")

    from spotdrill.spec.suite import QUICK, STANDARD, make_plans

    names = scenarios or (QUICK if quick else STANDARD)
    plans = make_plans(flags.open_testbed(file), names)

    from spotdrill.checks.result import EXIT_STATUS, ScenarioResult
    from spotdrill.driver.options import Options
    from spotdrill.driver.suite import run_engine, run_plans
    from spotdrill.report import terminal
    from spotdrill.report.progress import Progress
    from spotdrill.report.run import RunResult, begin_run, claim_folder, save_reports

    def rerun(scenario: ScenarioResult) -> str:
        words = [
            "spotdrill",
            "run",
            scenario.name if scenario.name in names else str(folder / scenario.name / "scenario.yaml"),
        ]
        for flag, value in (("-f", file), ("--runtime", runtime), ("--backend", backend), ("--seed", seed)):
            words += [flag, str(value)] if value is not None else []
        worker = flags.worker_words()
        return shlex.join([*words, *(["--", *worker] if worker else [])])

    with claim_folder(out) as folder:
        begin_run(folder, [plan.name for plan in plans], seed)
        with Progress([plan.name for plan in plans]) as progress:
            options = Options(folder, seed, runtime, backend, real_time)
            results = run_engine(run_plans(plans, options, progress.watch, progress.finished))
        result = RunResult.of(results, seed)
        save_reports(folder, result)
    for line in terminal.explanation(results, rerun):
        terminal.say(line)
    terminal.say(f"\n{terminal.summary(results, time.monotonic() - began)} Results are in {folder}.")
    raise SystemExit(EXIT_STATUS[result.verdict])
