"""Runs a worker with no faults for `init`, giving it each thing that it turns out to need."""

from collections.abc import Callable
from typing import Any, Literal

from spotdrill.checks.hints import as_lines, done_lines
from spotdrill.checks.judge import read_record
from spotdrill.checks.obstacles import obstacles
from spotdrill.driver.options import Options
from spotdrill.driver.scenario_folder import HISTORY
from spotdrill.driver.suite import run_engine, run_plans
from spotdrill.errors import TestbedError
from spotdrill.history.store import read_history
from spotdrill.load.plan import Plan
from spotdrill.report import terminal
from spotdrill.report.text import printable
from spotdrill.scratch import scratch_folder

Settings = dict[str, Any]

_MOST_RUNS = 8  # each shows only the first thing that a job lacks


def first_runs(
    plan: Plan,
    plan_with: Callable[[Settings], Plan | None],
    runtime: Literal["process", "docker"] | None,
    backend: str | None,
) -> tuple[list[str], Settings]:
    """Returns the lines that could serve as `done:`, and the settings that the worker needed to get that far."""
    needs: Settings = {}
    for _ in range(_MOST_RUNS):
        with scratch_folder() as folder:
            try:
                (result,) = run_engine(run_plans([plan], Options(folder, 0, runtime, backend)))
            except TestbedError as error:
                terminal.say(f"  {printable(str(error))}")
                return [], needs
            record = read_record(read_history(folder / plan.name / HISTORY))
        more = needs
        for obstacle in obstacles(record) if record else ():
            more = _merged(more, obstacle.settings) if obstacle.is_whole else more
        if more == needs or not (richer := plan_with(more)):
            break
        plan, needs = richer, more
    if needs:
        terminal.say("\n  ".join(["It needed these, which are now in the file:", *map(printable, as_lines(needs))]))
    offers = [line.strip() for line in done_lines(record)] if record and result.lacks_only_done else []
    for line in () if offers else terminal.explanation([result], lambda _: ""):
        terminal.say(line)
    return offers, needs


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return list(dict.fromkeys([*old, *new])) if isinstance(old, list) else new
