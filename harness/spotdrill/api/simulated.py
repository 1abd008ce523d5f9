"""What a simulation from Python gives back."""

from dataclasses import dataclass
from pathlib import Path

import click

from spotdrill.api.result import DrillFailed
from spotdrill.checks.result import Verdict
from spotdrill.report.folder import SIMULATION_PAGE
from spotdrill.simulate.decision import SetUp
from spotdrill.simulate.outcome import Outcome
from spotdrill.simulate.study import Study
from spotdrill.spec.expect import Kind


@dataclass(frozen=True, repr=False)
class Simulated:
    """True only for a pass."""

    _study: Study
    folder: Path

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return f"<Simulated {' '.join([self.verdict, *sorted(self.failures)])}>"

    @property
    def verdict(self) -> Verdict:
        return self._study.verdict

    @property
    def runs(self) -> list[Outcome]:
        return self._study.outcomes

    @property
    def setups(self) -> list[SetUp]:
        """Cheapest first."""
        return self._study.decisions[0].setups

    @property
    def cheapest(self) -> SetUp | None:
        """Of those that passed every time."""
        return self._study.decisions[0].cheapest

    @property
    def turns_on(self) -> list[str]:
        return self._study.decisions[0].turns_on

    @property
    def failures(self) -> set[Kind]:
        return {finding.kind for run in self.runs for finding in run.findings if finding.severity == "fail"}

    def check(self) -> None:
        """Raises DrillFailed unless the verdict is pass."""
        __tracebackhide__ = True
        if not self:
            raise DrillFailed(self.explain())

    def explain(self) -> str:
        """What `spotdrill simulate` would print."""
        closing = f"Seed {self._study.seed}. The chart is in {self.folder / SIMULATION_PAGE}"
        return click.unstyle("\n".join([*self._study.lines(), closing]))
