"""What an exploration covered, and what it did not."""

from collections.abc import Iterator

import msgspec

from spotdrill.checks.result import ScenarioResult
from spotdrill.history.event import some


class Shrunk(msgspec.Struct, frozen=True):
    """The smallest scenario found for one kind and cause."""

    name: str
    file: str
    steps: int
    jobs: int
    tasks: int


class Coverage(msgspec.Struct):
    """Trials go by name. A pass needs every one of them but the pairs, which are a sample."""

    boundaries: list[str] = []  # where a fault landed
    covered: list[str] = []
    untried: list[str] = []
    missed: list[str] = []  # aimed at a boundary of an undisturbed run, and never landed
    elusive: list[str] = []  # aimed at a boundary that one fault brought out once, and not again
    equivalent: int = 0  # calls of the undisturbed runs for which another stands
    pairs: int = 0
    pairs_left: int = 0
    stopped: str = ""  # why it ended before its budget or its trials did
    shrunk: list[Shrunk] = []

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            list(dict.fromkeys(self.boundaries + other.boundaries)),
            self.covered + other.covered,
            self.untried + other.untried,
            self.missed + other.missed,
            self.elusive + other.elusive,
            max(self.equivalent, other.equivalent),  # every shard makes the same undisturbed runs
            self.pairs + other.pairs,
            self.pairs_left + other.pairs_left,
            self.stopped or other.stopped,
            self.shrunk + other.shrunk,
        )

    def doubt(self) -> ScenarioResult | None:
        """Gaps stand among the scenarios, so that every report and the exit status show them."""
        reasons = [self.stopped] if self.stopped else []
        if self.untried and not self.stopped:
            remedy = "Raise --budget, or spread the work with --shard."
            reasons.append(f"The budget ran out before {counted(len(self.untried), 'trial')}. {remedy}")
        if self.missed:
            reasons.append(f"These never landed, so nothing is known of them: {some(self.missed)}.")
        return ScenarioResult("coverage", "inconclusive", reasons=tuple(reasons)) if reasons else None

    def notes(self) -> Iterator[str]:
        if self.covered:
            yield (
                f"Covered: {counted(len(self.covered), 'trial')} at {', '.join(self.boundaries) or 'no boundary'}; "
                f"and {self.pairs} of {counted(self.pairs + self.pairs_left, 'further pair')} of faults. "
                f"Skipped as equivalent: {counted(self.equivalent, 'call')}."
            )
        for shrunk in self.shrunk:
            size = f"{counted(shrunk.steps, 'step')}, {counted(shrunk.jobs, 'job')} and {counted(shrunk.tasks, 'task')}"
            yield f"Shrunk to {size}: {shrunk.file}"

    def gaps(self) -> dict[str, list[str]]:
        gaps = {"not tried": self.untried, "never landed": self.missed, "the call did not come again": self.elusive}
        return {why: names for why, names in gaps.items() if names}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
