"""`spotdrill check`."""

import shlex
from pathlib import Path

import click


@click.command("check")
@click.argument("path", type=Path, default="spotdrill-out")
def command(path: Path) -> None:
    """Judge saved histories again. Nothing is started.

    PATH is a run's folder, a scenario's folder, or a history.jsonl.
    """
    from spotdrill.checks.result import EXIT_STATUS
    from spotdrill.report import terminal
    from spotdrill.report.run import judge_again

    result = judge_again(path)
    width = max(len(scenario.name) for scenario in result.scenarios)
    for scenario in result.scenarios:
        terminal.say(terminal.headline(scenario, width))
    for line in terminal.explanation(result.scenarios, lambda it: shlex.join(["spotdrill", "run", it.name])):
        terminal.say(line)
    terminal.say(f"\n{terminal.summary(result.scenarios)}")
    raise SystemExit(EXIT_STATUS[result.verdict])
