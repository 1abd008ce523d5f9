"""What a run from Python gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import click

from spotdrill.checks.result import Finding, ScenarioResult, Verdict
from spotdrill.checks.timeline import news_of
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import read_history
from spotdrill.report import terminal
from spotdrill.report.text import printable
from spotdrill.spec.expect import Kind

_TIMELINE_LINES = 60


class DrillFailed(AssertionError):
    """A verdict other than pass, or a step that did not happen. The message holds the causes and the timeline."""


@dataclass(frozen=True, repr=False)
class Result:
    """True only for a pass."""

    verdict: Verdict
    scenarios: tuple[ScenarioResult, ...]
    seed: int
    folder: Path
    _rerun: Callable[[ScenarioResult], str] = field(compare=False)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return f"<Result {' '.join([self.verdict, *sorted(self.failures)])}>"

    def __getitem__(self, name: str) -> ScenarioResult:
        return {it.name: it for it in self.scenarios}[name]

    @property
    def findings(self) -> list[Finding]:
        return [finding for scenario in self.scenarios for finding in scenario.findings]

    @property
    def failures(self) -> set[Kind]:
        return {kind for scenario in self.scenarios for kind in scenario.failures}

    def check(self) -> None:
        """Raises DrillFailed unless the verdict is pass. An inconclusive run has shown nothing."""
        __tracebackhide__ = True
        if not self:
            raise DrillFailed(self.explain())

    def explain(self) -> str:
        """What `spotdrill run` would print. Where no failure has a timeline to show, a lone scenario shows its own."""
        width = max(len(it.name) for it in self.scenarios)
        lines = [terminal.summary(self.scenarios), *(terminal.headline(it, width) for it in self.scenarios)]
        lines += terminal.explanation(self.scenarios, self._rerun)
        if len(self.scenarios) == 1 and not self.failures and (timeline := timeline_in(Path(self.scenarios[0].folder))):
            lines += ["", timeline]
        lines += ["", f"Seed {self.seed}. The report is {printable(str(self.folder / 'report.html'))}"]
        return click.unstyle("\n".join(lines))


def timeline_in(folder: Path) -> str:
    """From the saved history, which holds no secrets."""
    history = read_history(folder / "history.jsonl").events
    ledger = Ledger(history=history)
    told = ((it.t, news_of(it, ledger)) for it in history)
    lines = [f"{t:10.2f}s  {printable(text)}" for t, text in told if text]
    earlier = [f"({len(lines) - _TIMELINE_LINES} earlier events)"] if len(lines) > _TIMELINE_LINES else []
    return "\n".join(earlier + lines[-_TIMELINE_LINES:])
