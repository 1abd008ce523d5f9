"""Live progress: a line for each scenario as it ends, and on a terminal, what the others are waiting for."""

import asyncio
import sys
from typing import TYPE_CHECKING, Self

from spotdrill.checks.result import ScenarioResult
from spotdrill.driver.suite import Suite
from spotdrill.report.terminal import headline, say
from spotdrill.report.text import printable
from spotdrill.spec.values import format_duration

if TYPE_CHECKING:
    from rich.live import Live

    from spotdrill.driver.drill import Drill

_REFRESH_SECONDS = 0.25
_MOST_ROWS = 12


class Progress:
    def __init__(self, width: int) -> None:
        self._width = width  # of the names' column
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stdout.isatty():
            from rich.live import Live

            self._live = Live(auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def watch(self, suite: Suite) -> None:
        if self._live:
            from rich.text import Text

            rows = [self._row(session.plan.name, session.drill) for session in suite.running.values()][:_MOST_ROWS]
            self._live.update(Text("\n".join(rows), "dim", no_wrap=True, overflow="ellipsis"), refresh=True)
            asyncio.get_running_loop().call_later(_REFRESH_SECONDS, self.watch, suite)

    def finished(self, scenario: ScenarioResult) -> None:
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(headline(scenario, self._width)), soft_wrap=True)
        else:
            say(headline(scenario, self._width))

    def _row(self, name: str, drill: "Drill") -> str:
        jobs, tasks = drill.journal.ledger.jobs, drill.tasks.live.values()
        states = [f"{task.name} is draining" for task in tasks if task.is_stopping]
        states += [f"{task.name} is starting" for task in tasks if task.is_starting]
        states += [f"waiting for `{drill.script.awaited}`"] if drill.is_up.is_set() and drill.script.awaited else []
        done = f"{len(jobs) - len(drill.journal.ledger.undone)} of {len(jobs)} jobs"
        clock = format_duration(drill.journal.clock.now())
        return printable(f"{'running':<12}  {name:<{self._width}}  {clock:>7}  {', '.join([done, *states[:2]])}")
