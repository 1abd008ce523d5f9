"""Each scenario on each set-up, with each seed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from spotdrill.checks.result import RESULT_VERSION, Verdict, overall
from spotdrill.driver.scenario_folder import check_vacant
from spotdrill.errors import TestbedError
from spotdrill.load.plan import Plan
from spotdrill.report.folder import SIMULATION_PAGE, check_names, save
from spotdrill.report.manifest import Manifest
from spotdrill.report.run import save_manifest
from spotdrill.simulate.decision import Decision, add_flip, decide
from spotdrill.simulate.outcome import Outcome
from spotdrill.simulate.page import page
from spotdrill.simulate.plans import length_of
from spotdrill.simulate.simulation import load_of
from spotdrill.simulate.study import Again, Study
from spotdrill.simulate.trials import Cores, Trial, Tried
from spotdrill.simulate.variations import Variations, combinations, shown, varied
from spotdrill.simulate.weather import check_steps
from spotdrill.spec.testbed import Testbed

_RESULT = "result.json"
_BOUNDS = ("max_delay", "max_downtime", "max_unserved", "min_running")
_UNTRIED = "Add `--assumptions` to learn whether the verdict turns on a guess about AWS."


@dataclass
class Comparison:
    """Making one checks everything, so that a mistake in the last set-up costs no run of the first."""

    plans: Mapping[str, Sequence[Plan]]
    seed: int
    seconds: float | None = None
    repeat: int = 1
    variations: Variations = field(default_factory=dict)
    tries_assumptions: bool | None = None  # by default in a sweep, and wherever it is quick

    def __post_init__(self) -> None:
        choices = combinations(self.variations, self.repeat)
        self._is_sweep = len(choices) * self.repeat > 1
        self._trials = []
        for plans in zip(*self.plans.values(), strict=True):
            for file, plan in zip(self.plans, plans, strict=True):
                check_steps(plan)
                for choice in choices:
                    settings = {key: shown(value) for key, value in choice.items()}
                    trial = Trial(varied(plan, choice), file, settings, 0, self.seconds or length_of(plan), None)
                    self._trials += [replace(trial, seed=self.seed + number) for number in range(self.repeat)]
        self._names = tuple(dict.fromkeys(trial.plan.name for trial in self._trials))

    def run(self, folder: Path, again: Again, may_use_this_process: bool = True) -> Study:
        """A sweep keeps no histories: any run of it can be had again from its seed."""
        trials = self._trials
        if not self._is_sweep:
            trials = [replace(trial, folder=folder / trial.plan.name / trial.file) for trial in trials]
        try:
            self._begin(folder, trials)
            with Cores(may_use_this_process) as cores:
                tried = cores.run(trials)
                outcomes = [each.outcome for each in tried]
                decisions = [decide(name, outcomes) for name in self._names]
                for decision in decisions:
                    self._try_assumptions(decision, tried, cores)
                    testbeds = [trial.plan.testbed for trial in trials if trial.plan.name == decision.name]
                    decision.notes += self._cautions(decision, testbeds, outcomes)
                    decision.wait_limit_seconds = _wait_limit(testbeds)
            study = Study(self._verdict(decisions), self.seed, outcomes, decisions, self._is_sweep, again)
            save(folder / SIMULATION_PAGE, page(study, [each.course for each in tried]))
            result = {"version": RESULT_VERSION, "verdict": study.verdict, "seed": self.seed, "scenarios": outcomes}
            save(folder / _RESULT, msgspec.json.format(msgspec.json.encode(result | {"decisions": decisions})) + b"\n")
        except OSError as error:
            raise TestbedError(f"The machine refused something that the simulation needs: {error}.") from None
        return study

    def _begin(self, folder: Path, trials: Sequence[Trial]) -> None:
        check_names(folder, self._names)
        for trial in trials:
            if trial.folder:
                check_vacant(trial.folder, folder)
        folder.mkdir(parents=True, exist_ok=True)
        save_manifest(folder, Manifest(RESULT_VERSION, self._names, self.seed, is_simulated=True))

    def _verdict(self, decisions: Sequence[Decision]) -> Verdict:
        """Settings are varied to find out which fail, so a choice among them passes if one passes every scenario."""
        verdicts: dict[str, list[Verdict]] = {}
        for setup in (setup for decision in decisions for setup in decision.setups):
            verdicts.setdefault(setup.label, []).append(setup.verdict)
        each = [overall(of_one) for of_one in verdicts.values()]
        is_a_choice = len(each) > len(self.plans)
        return "pass" if is_a_choice and "pass" in each else overall(each)

    def _try_assumptions(self, decision: Decision, tried: Sequence[Tried], cores: Cores) -> None:
        """The worst run of the chosen set-up, or with no sweep each run, is tried again with one guess changed."""
        nearest = max(decision.setups, key=lambda setup: setup.passes)
        for setup in [decision.cheapest or nearest] if self._is_sweep else decision.setups:
            trial, (outcome, _, guesses) = self._trials[setup.worst_run], tried[setup.worst_run]
            others = [(f"assume.{name}", value) for name, value in guesses.others]
            others = [(key, value) for key, value in others if key not in trial.settings]
            can_flip = outcome.verdict == "fail" or (outcome.verdict == "pass" and trial.plan.testbed.expect.is_timed)
            if not (others and can_flip) or self.tries_assumptions is False:
                continue
            if not (self.tries_assumptions or self._is_sweep or guesses.are_quick):
                decision.notes += [_UNTRIED] if _UNTRIED not in decision.notes else []
                continue
            trials = [replace(trial, plan=varied(trial.plan, {key: value})) for key, value in others]
            results = zip(others, cores.run(trials, guesses.are_quick), strict=True)
            flips = [(*other, result.outcome) for other, result in results if result.outcome.verdict != outcome.verdict]
            for key, value, flipped in flips:
                add_flip(decision, setup, key, shown(value), flipped)
            if not flips and self._is_sweep:
                decision.notes.append(
                    f"With seed {trial.seed}, its worst, {setup.label} keeps its verdict under "
                    f"{len(others)} other values of the assumptions that it rests on."
                )

    def _cautions(self, decision: Decision, testbeds: Sequence[Testbed], outcomes: Sequence[Outcome]) -> Iterator[str]:
        has_droughts = any(testbed.simulate.droughts for testbed in testbeds)
        if len(decision.setups) > 1 and self.repeat == 1 and has_droughts:
            yield "Another seed brings other droughts, and may bring another answer. Add `--repeat 10`."
        if self.repeat > 1 and not has_droughts:
            yield "No drought is drawn from the seed, so each repeat meets the same ones. Set `simulate.droughts`."
        elif self._is_sweep and has_droughts and not any(run.droughts for run in outcomes if run.name == decision.name):
            yield "No run met a drought. Simulate for longer, or add seeds."
        is_bounded = any(getattr(testbed.expect, key) is not None for testbed in testbeds for key in _BOUNDS)
        if (self._is_sweep or len(decision.setups) > 1) and not is_bounded:
            yield "Nothing bounds the wait or the downtime, so a pass says little. Set one under `expect`."


def _wait_limit(testbeds: Sequence[Testbed]) -> float | None:
    (delay, job_time), *others = {
        (testbed.expect.max_delay, load.job_time if (load := load_of(testbed)) else testbed.jobs.longest)
        for testbed in testbeds
    }
    return None if delay is None or others else max(delay - job_time, 0)
