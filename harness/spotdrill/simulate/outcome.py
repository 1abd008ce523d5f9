"""A finished simulation, in figures."""

import statistics
from collections.abc import Iterator
from datetime import timedelta

import msgspec

from spotdrill.checks.cost import total_cost, usage
from spotdrill.checks.expectations import why_jobs_waited
from spotdrill.checks.handlers import handler_doubts
from spotdrill.checks.judge import judge
from spotdrill.checks.problem import Record
from spotdrill.checks.recovery import deployments
from spotdrill.checks.result import Finding, Moment, Severity, Verdict
from spotdrill.checks.scaling import TIMED_KINDS, blind_spots
from spotdrill.checks.uptime import joint_uptime, uptimes
from spotdrill.errors import TestbedError
from spotdrill.history import events
from spotdrill.history.store import History
from spotdrill.load.plan import Plan
from spotdrill.simulate.simulation import Simulation, load_of
from spotdrill.spec.alarms import QUEUE_NAMESPACE, SERVICE_NAMESPACE, UTILIZATION_NAMESPACE
from spotdrill.spec.expect import Kind
from spotdrill.spec.fleet import consumers_of, metric_key, scaled_by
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
    unserved_seconds: float  # with a task desired, and none of any service taking from the queue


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
    seed: int
    settings: dict[str, str]  # what `--vary` set
    limits: tuple[str, ...]  # what the import left out

    @property
    def downtime_seconds(self) -> float:
        """Of the service that had most."""
        return max(service.downtime_seconds for service in self.services.values())

    @property
    def longest_wait_seconds(self) -> float:
        return self.backlog.longest_wait_seconds if self.backlog else 0


def outcome_of(simulation: Simulation, file: str, settings: dict[str, str]) -> Outcome:
    history, plan = History(simulation.events), simulation.plan
    assert history.began
    assert history.ended
    record = Record(history.events, history.began, history.ended, plan.testbed, plan.scenario)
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
    found = (*_judged(history, plan), *_queue_findings(simulation, record, backlog))
    findings = tuple(_dated(finding, simulation) for finding in found)
    unknown = (*blind_spots(plan.testbed), *_unpublished(simulation))
    reasons = (*unknown, *_doubts(record, backlog))
    failures = {finding.kind for finding in findings if finding.severity == "fail"}
    if unknown:  # scaling that could not act is no evidence against the design
        failures -= {*TIMED_KINDS, "lost"}
        findings = tuple(finding for finding in findings if finding.kind in failures or finding.severity != "fail")
    faults = [event for event in record.events if isinstance(event, events.FaultFired)]
    return Outcome(
        plan.name,
        file,
        "fail" if failures else "inconclusive" if reasons else "pass",
        findings,
        reasons,
        round(history.ended.wall_seconds, 3),
        round(history.ended.t, 3),
        simulation.start.isoformat(),
        sum(len(fault.tasks) for fault in faults),
        sum(fault.fault == "drought" for fault in faults),
        services,
        backlog,
        total_cost(used.values()),
        tuple(dict.fromkeys(share.tariff.source for share in used.values())),
        simulation.seed,
        settings,
        history.began.limits,
    )


def _judged(history: History, plan: Plan) -> tuple[Finding, ...]:
    """As `run` would. Most sweeps bound only the wait, which the queue's model knows, and are spared the checkers."""
    if plan.testbed.expect.model_fields_set <= {"max_delay"} and plan.testbed.automation.is_empty:
        return ()
    judged = judge(history, plan.name)
    if judged.cost is None:  # a checker broke
        raise TestbedError(judged.reasons[0])
    return judged.findings


def _dated(finding: Finding, simulation: Simulation) -> Finding:
    """Over months a moment is known by its date, and most faults have nothing to do with a given finding."""
    own = [each.t for each in finding.timeline if not isinstance(simulation.events[each.event], events.FaultFired)]
    moments = (
        Moment(each.event, each.t, f"{simulation.start + timedelta(seconds=each.t):%a %d %b %H:%M}  {each.text}")
        for each in finding.timeline
        if own and own[0] - _NEAR_SECONDS <= each.t <= own[-1]
    )
    return msgspec.structs.replace(finding, timeline=tuple(moments))


def _backlog(simulation: Simulation) -> Backlog | None:
    testbed, queue = simulation.testbed, simulation.jobs_queue
    left = int(queue.visible)
    largest = max((depth for _, depth in queue.depths), default=0)
    if not (testbed.jobs_queue and (load_of(testbed) or largest)):
        return None
    unserved = joint_uptime(simulation.events, consumers_of(testbed, testbed.main_service)).downtime
    return Backlog(round(largest), round(queue.longest_wait, 3), round(queue.expired), left, round(unserved, 3))


def _queue_findings(simulation: Simulation, record: Record, backlog: Backlog | None) -> Iterator[Finding]:
    if backlog is None:
        return
    testbed, delay = simulation.testbed, backlog.longest_wait_seconds + simulation.load.job_time
    problems: dict[Kind, str] = {}
    if backlog.expired:
        problems["lost"] = f"{backlog.expired} jobs outlived the queue's retention"
    if (limit := testbed.expect.max_delay) is not None and delay > limit:
        problems["late"] = f"A job took {format_duration(delay)}; max_delay is {format_duration(limit)}"
    end = simulation.jobs_queue.longest_wait_ended_at
    for kind, what in problems.items():
        cause, evidence = why_jobs_waited(record, end - backlog.longest_wait_seconds, end)
        timeline = tuple(Moment(record.events.index(event), event.t, event.told() or "") for event in evidence)
        what += f", in the wait that ended on {simulation.start + timedelta(seconds=end):%a %d %b at %H:%M}"
        allowed = kind in testbed.allow
        severity: Severity = "warn" if allowed else "fail"
        text = f"{cause.code}: {cause.text}"
        yield Finding(kind, severity, cause.code, text, cause.fix, what, (), (), timeline, allowed=allowed)


def _unpublished(simulation: Simulation) -> Iterator[str]:
    """Inert tasks publish nothing, so scaling on a metric of the team's own needs a handler that does."""
    testbed = simulation.testbed
    watchers = (watched for service in testbed.services for watched in scaled_by(testbed, service))
    keys = (metric_key(testbed, metric) for watched in watchers for metric in watched.inputs.values())
    for key in dict.fromkeys(keys) if testbed.automation.is_empty else ():
        if key.namespace not in (QUEUE_NAMESPACE, SERVICE_NAMESPACE, UTILIZATION_NAMESPACE):
            yield (
                f"Scaling follows {key.name} of {key.namespace}, which nothing here publishes. Add the function that "
                "does to `automation`, or use `spotdrill run` if the worker does."
            )


def _doubts(record: Record, backlog: Backlog | None) -> Iterator[str]:
    missed = {event.step: event.reason for event in record.events if isinstance(event, events.FaultMissed)}
    landed = {event.step for event in record.events if isinstance(event, events.FaultFired)}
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
