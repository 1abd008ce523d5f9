"""Findings and verdicts, in the form in which `result.json` stores them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec

from spotdrill.spec.expect import Kind

RESULT_VERSION = 1

Verdict = Literal["pass", "fail", "inconclusive", "skipped"]
Severity = Literal["fail", "warn", "note"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 3, "skipped": 3}


class Moment(msgspec.Struct, frozen=True):
    """One line of a timeline."""

    event: int  # its index in the history
    t: float
    text: str


class Finding(msgspec.Struct, frozen=True):
    kind: Kind
    severity: Severity
    code: str  # names the cause, for programs
    cause: str
    fix: str
    what: str
    jobs: tuple[str, ...]
    tasks: tuple[str, ...]
    timeline: tuple[Moment, ...]  # of its first job, or else of its first task
    output: tuple[str, ...] = ()
    allowed: bool = False


class Requeue(msgspec.Struct, frozen=True):
    """What became of a message that a stopped task held."""

    jobs: tuple[str, ...]
    task: str
    released: bool  # or else its lease ran out
    next_task: str | None
    seconds: float | None  # from the stop to the next delivery


class ScenarioResult(msgspec.Struct, frozen=True):
    name: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    wall_seconds: float = 0
    clock_seconds: float = 0
    reasons: tuple[str, ...] = ()  # why it is inconclusive or skipped
    hints: tuple[str, ...] = ()
    output: tuple[str, ...] = ()  # the worker's last lines
    jobs: int = 0
    jobs_done: int = 0
    requeues: tuple[Requeue, ...] = ()
    limits: tuple[str, ...] = ()
    services: dict[str, dict[str, Any]] = {}
    cost: dict[str, float] | None = None
    lacks_only_done: bool = False  # inconclusive for no reason but that the testbed has no `done`
    folder: str = ""  # holds its history; under `--repeat`, that of the run shown
    runs: int = 1
    failed_runs: int | None = None  # counted only where it was repeated

    @property
    def failures(self) -> set[Kind]:
        return {finding.kind for finding in self.findings if finding.severity == "fail"}

    @property
    def failed_causes(self) -> set[tuple[Kind, str]]:
        """Two failures are the same if their kind and cause are."""
        failed = (it for it in self.findings if it.severity == "fail" and self.verdict == "fail")
        return {(it.kind, it.code) for it in failed}

    @property
    def has_passed(self) -> bool:
        """Without `done` no run can do better than this, and the other findings are still worth a search."""
        return self.verdict == "pass" or self.lacks_only_done

    @property
    def blocks_the_rest(self) -> bool:
        return self.verdict in ("fail", "inconclusive") and not self.lacks_only_done


def worst_of(runs: Sequence[ScenarioResult]) -> ScenarioResult:
    """A scenario that fails only sometimes fails. The first of its worst runs is the one shown."""
    ran = [it for it in runs if it.verdict != "skipped"]
    if len(runs) == 1 or not ran:
        return runs[0]
    worst = min(ran, key=lambda it: ("fail", "inconclusive", "pass").index(it.verdict))
    findings = {(it.kind, it.code): it for it in worst.findings}
    for finding in (finding for it in ran if it.verdict == worst.verdict for finding in it.findings):
        # A timeline points into its own run's history.
        findings.setdefault((finding.kind, finding.code), msgspec.structs.replace(finding, timeline=()))
    failed = sum(it.verdict == "fail" for it in ran)
    return msgspec.structs.replace(worst, findings=tuple(findings.values()), runs=len(ran), failed_runs=failed)


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """A run in which everything was skipped has shown nothing."""
    seen = set(verdicts)
    if "fail" in seen:
        return "fail"
    return "pass" if seen - {"skipped"} == {"pass"} else "inconclusive"
