"""All that one `simulate` found, and how it reads in a terminal."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from spotdrill.checks.result import ScenarioResult, Verdict
from spotdrill.report import terminal
from spotdrill.report.text import printable
from spotdrill.simulate import table
from spotdrill.simulate.decision import Decision
from spotdrill.simulate.outcome import Outcome

Again = Callable[[Outcome], str]  # the command that gives that one run again, or ""

_WIDTH = 100


@dataclass(frozen=True)
class Study:
    verdict: Verdict
    seed: int
    outcomes: list[Outcome]
    decisions: list[Decision]
    is_sweep: bool
    again: Again

    def runs_of(self, decision: Decision) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.name == decision.name]

    def rows(self, decision: Decision) -> list[list[str]]:
        return list(table.setup_rows(decision.setups) if self.is_sweep else table.rows(self.runs_of(decision)))

    def answer(self, decision: Decision) -> str:
        """Empty where there was no choice to make."""
        setups, cheapest = decision.setups, decision.cheapest
        if len(setups) == 1:
            return f"It passed {setups[0].passes} of {setups[0].runs} runs." if self.is_sweep else ""
        if cheapest is None:
            return "No set-up passed every time." if self.is_sweep else ""
        how = f"passed all {cheapest.runs} runs" if cheapest.runs > 1 else "passed"
        return f"The cheapest set-up that {how} is {cheapest.label}, at {table.dollars(cheapest.mean_cost)}."

    def lines(self) -> Iterator[str]:
        for decision in self.decisions:
            runs = self.runs_of(decision)
            figures = table.as_text(self.rows(decision))
            yield from map(printable, (table.title(runs), *figures, *table.price_notes(runs)))
            for note in filter(None, (self.answer(decision), *decision.notes)):
                yield ""
                yield from textwrap.wrap(printable(note), _WIDTH, break_on_hyphens=False, break_long_words=False)
            yield ""
        shown = {f"{decision.name} on {setup.label}": setup for decision in self.decisions for setup in decision.setups}
        worst = {name: self.outcomes[setup.worst_run] for name, setup in shown.items()}
        judged = [
            ScenarioResult(name, run.verdict, run.findings, reasons=run.reasons, limits=run.limits)
            for name, run in worst.items()
        ]
        problems = terminal.explanation(judged, lambda seen: self.again(worst[seen.name]))
        if explanation := "\n".join(problems).strip("\n"):
            yield explanation + "\n"
