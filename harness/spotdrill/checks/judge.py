"""A history goes in, and a verdict comes out."""

import itertools
from collections.abc import Callable, Iterable

from spotdrill.checks import claims, context, delivery, leases, loss, order, recovery, repeats, shutdown
from spotdrill.checks.doubts import NO_DONE, NO_EVIDENCE, doubts
from spotdrill.checks.effects import repeated_effects
from spotdrill.checks.expectations import broken_expectations, service_figures
from spotdrill.checks.forbidden import forbidden
from spotdrill.checks.handlers import handler_failures, scenario_cost
from spotdrill.checks.hints import hints
from spotdrill.checks.problem import Problem, Record
from spotdrill.checks.result import Finding, ScenarioResult, Severity, Verdict
from spotdrill.checks.review import advice
from spotdrill.checks.scaling import TIMED_KINDS, blind_spots
from spotdrill.checks.timeline import Timelines
from spotdrill.history.ecs_events import CheckDisregarded
from spotdrill.history.ledger import Task
from spotdrill.history.store import History
from spotdrill.spec.expect import Kind
from spotdrill.spec.scenario import Scenario
from spotdrill.spec.testbed import Testbed

Checker = Callable[[Record], Iterable[Problem]]

CHECKERS: tuple[Checker, ...] = (
    loss.lost,
    delivery.unfinished,
    shutdown.killed,
    shutdown.crashed,
    shutdown.left_behind,
    delivery.dead_lettered,
    order.out_of_order,
    forbidden,
    repeated_effects,
    broken_expectations,
    handler_failures,
    recovery.broken_recovery,
    leases.overlap,
    order.side_by_side,
    shutdown.kept_polling,
    leases.late_release,
    leases.too_long,
    claims.early_evidence,
    repeats.duplicates,
)

_BELOW_FAIL: dict[Kind, Severity] = {
    "overlap": "warn",
    "kept-polling": "warn",
    "late-release": "warn",
    "lease-too-long": "warn",
    "early-evidence": "warn",
    "duplicate": "note",
}
_WORST_FIRST = ("fail", "warn", "note")
_KEPT_REQUEUES = 1000


def read_record(history: History) -> Record | None:
    if not (began := history.began):
        return None
    testbed, scenario = Testbed.model_validate(began.testbed), Scenario.model_validate(began.scenario)
    return Record(history.events, began, history.ended, testbed, scenario)


def judge(history: History, name: str) -> ScenarioResult:
    try:
        record = read_record(history)
        if record is None:
            return ScenarioResult(name, "inconclusive", reasons=("The history was cut short before it began.",))
        return _judge(record, name)
    except Exception as error:  # a checker that raised has checked nothing
        return ScenarioResult(name, "inconclusive", reasons=(f"A checker failed on this history: {error!r}",))


def _judge(record: Record, name: str) -> ScenarioResult:
    ended, ledger = record.ended, record.ledger
    wall_seconds, clock_seconds = round(ended.wall_seconds if ended else 0, 3), round(record.events[-1].t, 3)
    if ended and ended.reason == "skipped":
        return ScenarioResult(name, "skipped", (), wall_seconds, clock_seconds, (ended.detail,))
    # A testbed that broke may have caused whatever the worker did next.
    findings = _findings(record) if not ended or ended.reason != "broke" else ()
    reasons = tuple(doubts(record))
    failures = {finding.kind for finding in findings if finding.severity == "fail"}
    if NO_EVIDENCE in reasons:  # a worker that got nothing done is more likely set up wrongly than stopped wrongly
        failures &= {"crashed"}
    if any(blind_spots(record.testbed)):
        failures -= TIMED_KINDS
    has_failed = record.ran_its_course and bool(failures)
    verdict: Verdict = "fail" if has_failed else "inconclusive" if reasons else "pass"
    if verdict == "inconclusive" and _missed_only_optional_steps(record, reasons):
        reason = "the call that it was aimed at did not come in this run"
        return ScenarioResult(name, "skipped", findings, wall_seconds, clock_seconds, (reason,))
    return ScenarioResult(
        name,
        verdict,
        findings,
        wall_seconds,
        clock_seconds,
        reasons,
        hints=tuple(hints(record)) if verdict != "pass" else (),
        output=ended.output if ended and verdict != "pass" else (),
        jobs=len(ledger.jobs),
        jobs_done=sum(job.is_done for job in ledger.jobs.values()) if record.testbed.done else 0,
        requeues=tuple(itertools.islice(shutdown.requeues(record), _KEPT_REQUEUES)),
        limits=(
            *record.began.limits,
            *(event.told() for event in record.events if isinstance(event, CheckDisregarded)),
        ),
        services=service_figures(record),
        cost=scenario_cost(record),
        lacks_only_done=verdict == "inconclusive" and reasons == (NO_DONE,),
    )


def _findings(record: Record) -> tuple[Finding, ...]:
    groups: dict[tuple[Kind, str], list[Problem]] = {}
    for checker in CHECKERS:
        for problem in checker(record):
            groups.setdefault((problem.kind, problem.cause.code), []).append(problem)
    timelines = Timelines(record)
    return tuple(_finding(record, problems, timelines) for problems in groups.values())


def _finding(record: Record, problems: list[Problem], timelines: Timelines) -> Finding:
    repeat_total = sum(map(repeats.repeat_count, record.ledger.jobs.values()))
    first = min(problems, key=lambda problem: _WORST_FIRST.index(_severity(record, problem, repeat_total)))
    severity = _severity(record, first, repeat_total)
    remedies = (*context.task_protection(record, first), *advice(record.testbed, first.kind, first.cause.code))
    allowed = severity == "fail" and first.kind in record.testbed.allow
    shows_output = first.task and (first.kind == "crashed" or _failed_in_its_drain(first.task)) and first.task.ended
    return Finding(
        first.kind,
        "warn" if allowed else severity,
        first.cause.code,
        ". ".join([f"{first.cause.code}: {first.cause.text.removesuffix('.')}", *context.assumptions(problems)]),
        " ".join([first.cause.fix, *remedies]),
        first.what + (f" (and {len(problems) - 1} more like it)" if len(problems) > 1 else ""),
        tuple(dict.fromkeys(job.id for problem in problems for job in problem.jobs)),
        tuple(dict.fromkeys(problem.task.name for problem in problems if problem.task)),
        timelines.of(first),
        shows_output.output if shows_output else (),
        allowed,
    )


def _failed_in_its_drain(task: Task) -> bool:
    """Statuses from 128 up come from signals."""
    return task.noticed_at is not None and task.ended is not None and 0 < task.ended.exit_code < 128


def _severity(record: Record, problem: Problem, repeat_total: int) -> Severity:
    most = record.testbed.expect.max_duplicates
    if problem.kind in record.testbed.deny or (
        problem.kind == "duplicate" and most is not None and repeat_total > most
    ):
        return "fail"
    return problem.severity or _BELOW_FAIL.get(problem.kind, "fail")


def _missed_only_optional_steps(record: Record, reasons: tuple[str, ...]) -> bool:
    """And nothing else is in doubt: each miss gives one reason."""
    optional = {number for number, step in enumerate(record.scenario.steps) if step.optional}
    missed = [miss for miss in record.ledger.missed if miss.step in optional]
    return record.ran_its_course and 0 < len(missed) == len(set(reasons) - {NO_DONE})
