"""A finished simulation, in figures."""

import statistics
from collections.abc import Iterator
from datetime import timedelta

import msgspec

from spotdrill.checks.cost import total_cost, usage
from spotdrill.checks.handlers import handler_doubts
from spotdrill.checks.judge import judge
from spotdrill.checks.problem import Record
from spotdrill.checks.recovery import deployments
from spotdrill.checks.result import Finding, Moment, Verdict
from spotdrill.checks.uptime import uptimes
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.store import History
from spotdrill.simulate.simulation import Simulation, load_of
from spotdrill.spec.expect import Kind
from spotdrill.spec.values import format_duration

_NEAR_SECONDS = 86_400


class ServiceFigures(msgspec.Struct, frozen=True):
    downtime_seconds: float
    outages: int
    recoveries: int
    median_recovery_seconds: float | None
    longest_recovery_seconds: float | None
    switches: int
    deployments: int
    on_demand_hours: float
    spot_hours: float
    cost: dict[str, float]


class Backlog(msgspec.Struct, frozen=True):
    largest: int
    longest_wait_seconds: float
    expired: int
    left: int


class Outcome(msgspec.Struct, frozen=True):
    """One entry of `scenarios` in `result.json`."""

    name: str
    file: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    reasons: tuple[str, ...]
    wall_seconds: float
    clock_seconds: float
    start: str
    interruptions: int
    droughts: int
    services: dict[str, ServiceFigures]
    backlog: Backlog | None
    cost: dict[str, float]
    prices: tuple[str, ...]


def outcome_of(simulation: Simulation, file: str) -> Outcome:
    history, plan = History(simulation.events), simulation.plan
    assert history.began
    record = Record(history.events, history.began, history.ended, plan.testbed, plan.scenario)
    judged = judge(history, plan.name)
    if judged.cost is None:
        raise TestbedError(judged.reasons[0])
    used, backlog = usage(record), _backlog(simulation)
    services = {}
    for name, uptime in uptimes(record.events).items():
        recoveries = [round(seconds, 3) for seconds in simulation.tasks.recoveries[name]]
        services[name] = ServiceFigures(
            round(uptime.downtime, 3),
            sum(outage.seconds > 0 for outage in uptime.outages),
            len(recoveries),
            statistics.median(recoveries) if recoveries else None,
            max(recoveries, default=None),
            simulation.switches[name],
            len(deployments(record, name)),
            round(used[name].hours["FARGATE"], 3),
            round(used[name].hours["FARGATE_SPOT"], 3),
            total_cost([used[name]]),
        )
    findings = (*(_dated(finding, simulation) for finding in judged.findings), *_queue_findings(simulation, backlog))
    reasons = tuple(_doubts(record, backlog))
    faults = record.ledger.faults
    return Outcome(
        plan.name,
        file,
        "fail" if any(it.severity == "fail" for it in findings) else "inconclusive" if reasons else "pass",
        findings,
        reasons,
        judged.wall_seconds,
        judged.clock_seconds,
        simulation.start.isoformat(),
        sum(len(it.tasks) for it in faults),
        sum(it.fault == "drought" for it in faults),
        services,
        backlog,
        judged.cost,
        tuple(dict.fromkeys(it.tariff.source for it in used.values())),
    )


def _dated(finding: Finding, simulation: Simulation) -> Finding:
    """Over months a moment is known by its date, and most faults have nothing to do with a given finding."""
    own = [it.t for it in finding.timeline if not isinstance(simulation.events[it.event], events.FaultFired)]
    near = (it for it in finding.timeline if own and own[0] - _NEAR_SECONDS <= it.t <= own[-1])
    moments = (
        Moment(it.event, it.t, f"{simulation.start + timedelta(seconds=it.t):%a %d %b %H:%M}  {it.text}") for it in near
    )
    return msgspec.structs.replace(finding, timeline=tuple(moments))


def _backlog(simulation: Simulation) -> Backlog | None:
    queue = simulation.jobs_queue
    left = int(queue.visible)
    if not (simulation.testbed.jobs_queue and (load_of(simulation.testbed) or queue.largest)):
        return None
    return Backlog(round(queue.largest), round(queue.longest_wait, 3), round(queue.expired), left)


def _queue_findings(simulation: Simulation, backlog: Backlog | None) -> Iterator[Finding]:
    if backlog is None:
        return
    testbed, load = simulation.testbed, load_of(simulation.testbed)
    delay = backlog.longest_wait_seconds + (load.job_time if load else testbed.jobs.longest)
    problems: dict[Kind, str] = {}
    if backlog.expired:
        problems["lost"] = f"{backlog.expired} jobs outlived the queue's retention"
    if (limit := testbed.expect.max_delay) is not None and delay > limit:
        problems["late"] = f"A job took {format_duration(delay)}; max_delay is {format_duration(limit)}"
    cause, fix = "backlog: Jobs waited in the queue for a free task", "Run more tasks, or put a `base` on FARGATE."
    for kind, what in problems.items():
        allowed = kind in testbed.allow
        yield Finding(kind, "warn" if allowed else "fail", "backlog", cause, fix, what, (), (), (), allowed=allowed)


def _doubts(record: Record, backlog: Backlog | None) -> Iterator[str]:
    missed = {it.step: it.reason for it in record.events if isinstance(it, events.FaultMissed)}
    landed = {it.step for it in record.ledger.faults}
    for number, step in enumerate(record.scenario.steps):
        if number not in landed and not step.do.send:
            reason = missed.get(number, "the simulation ended first")
            yield f"Step {number + 1} ({step.do.name}) never landed: {reason}."
    expect = record.testbed.expect
    if expect.max_gap is not None:
        yield "`expect.max_gap` is about single jobs, which only `spotdrill run` follows."
    if expect.max_delay is not None and backlog is None:
        yield "`expect.max_delay` needs jobs to judge. Set `simulate.load`."
    for name, expected in expect.alarms.items():
        alarm = record.testbed.alarms[name]
        if expected == "quiet" and record.events[-1].t < alarm.period * alarm.needed_breaches:
            yield f"It ended before {name} could have fired. Give it a longer `duration`."
    yield from handler_doubts(record)
