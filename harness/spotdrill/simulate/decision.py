"""From many simulations of one scenario to a choice: the cheapest set-up that passed every time."""

import statistics
from collections.abc import Iterator, Sequence

import msgspec

from spotdrill.checks.result import Verdict, overall
from spotdrill.simulate.outcome import Outcome
from spotdrill.simulate.variations import is_condition, short_names

_WORST_FIRST = ("fail", "inconclusive", "pass")


class SetUp(msgspec.Struct, frozen=True):
    """A file with one choice of settings, over all its seeds and conditions."""

    label: str
    file: str
    settings: dict[str, str]
    verdict: Verdict
    runs: int
    passes: int
    mean_cost: float
    highest_cost: float
    worst_wait_seconds: float | None  # None with no load
    worst_downtime_seconds: float
    worst_run: int  # its place among the result's `scenarios`


class Decision(msgspec.Struct):
    name: str  # the scenario's
    setups: list[SetUp]  # cheapest first
    cheapest: SetUp | None  # of those that passed every time
    wait_limit_seconds: float | None = None  # `expect.max_delay` less the job time, if all set-ups have the same
    turns_on: list[str] = []  # the keys, such as `assume.retry_longest`, of which another value changed a verdict
    notes: list[str] = []


def decide(name: str, outcomes: Sequence[Outcome]) -> Decision:
    """`outcomes` may hold other scenarios' too."""
    groups: dict[tuple[str, tuple[tuple[str, str], ...]], list[int]] = {}
    for number, outcome in enumerate(outcomes):
        if outcome.name == name:
            choices = tuple((key, value) for key, value in outcome.settings.items() if not is_condition(key))
            groups.setdefault((outcome.file, choices), []).append(number)
    has_one_file = len({file for file, _ in groups}) == 1
    setups = []
    for (file, choices), numbers in groups.items():
        named = zip(short_names([key for key, _ in choices]), choices, strict=True)
        words = [*([] if has_one_file and choices else [file]), *(f"{short}={value}" for short, (_, value) in named)]
        setups.append(_summary(" ".join(words), dict(choices), numbers, outcomes))
    setups.sort(key=lambda setup: (setup.mean_cost, setup.worst_wait_seconds or 0, setup.worst_downtime_seconds))
    decision = Decision(name, setups, next((setup for setup in setups if setup.verdict == "pass"), None))
    for setup in setups:
        runs = [outcomes[number] for number in groups[setup.file, tuple(setup.settings.items())]]
        for key, passed, other in _flips(runs):
            add_flip(decision, setup, key, f"{other.settings[key]} (and passes at {passed.settings[key]})", other)
    return decision


def add_flip(decision: Decision, setup: SetUp, key: str, value: str, flipped: Outcome) -> None:
    does = {"pass": "passes", "fail": "fails"}.get(flipped.verdict, "is inconclusive")
    decision.turns_on += [] if key in decision.turns_on else [key]
    decision.notes.append(f"The verdict turns on `{key}`: with seed {flipped.seed}, {setup.label} {does} at {value}.")


def _summary(label: str, settings: dict[str, str], numbers: list[int], outcomes: Sequence[Outcome]) -> SetUp:
    def badness(number: int) -> tuple[int, float, float]:
        run = outcomes[number]
        return -_WORST_FIRST.index(run.verdict), run.longest_wait_seconds, run.downtime_seconds

    runs = [outcomes[number] for number in numbers]
    costs = [run.cost["total"] for run in runs]
    return SetUp(
        label,
        runs[0].file,
        settings,
        overall(run.verdict for run in runs),
        len(runs),
        sum(run.verdict == "pass" for run in runs),
        round(statistics.fmean(costs), 6),
        max(costs),
        max((run.backlog.longest_wait_seconds for run in runs if run.backlog), default=None),
        max(run.downtime_seconds for run in runs),
        max(numbers, key=badness),
    )


def _flips(runs: Sequence[Outcome]) -> Iterator[tuple[str, Outcome, Outcome]]:
    """For each condition that matters, two runs that differ in it alone, of which only the first passed."""
    for key in filter(is_condition, runs[0].settings):
        alike: dict[object, dict[bool, Outcome]] = {}
        for run in runs:
            alike.setdefault((run.seed, *(run.settings | {key: ""}).values()), {})[run.verdict == "pass"] = run
        if pair := next((pair for pair in alike.values() if len(pair) == 2), None):
            yield key, pair[True], pair[False]
