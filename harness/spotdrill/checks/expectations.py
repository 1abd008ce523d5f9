"""What the team stated under `expect`: `late`, `gap`, `downtime` and `alarm`."""

import bisect
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from spotdrill.checks.problem import Cause, Problem, Record
from spotdrill.checks.scaling import INSIGHTS_OFF, lacks_insights, standby_took_over, why_too_few
from spotdrill.checks.uptime import Uptime, joint_uptime, uptimes
from spotdrill.history import ecs_events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Job
from spotdrill.spec.fleet import consumers_of
from spotdrill.spec.values import format_duration

_NO_FALLBACK = Cause(
    "no-fallback",
    "Spot had no capacity, and ECS does not launch On-Demand tasks in its place",
    "Give FARGATE a `base` that can carry the service alone, or switch the strategy when placement fails.",
)
_ROLLOUT = Cause(
    "rollout",
    "a deployment stopped old tasks before new ones ran",
    "Raise minimum_healthy_percent, with room under maximum_percent.",
)
_SCALED = Cause("desired-count", "the desired count itself was past the limit", "Mend the scaling range or the limit.")
_REPLACEMENT = Cause(
    "launch-time",
    "tasks ended before their replacements were running",
    "Run more tasks, put a `base` on FARGATE, or keep serving after notice until stopTimeout is near.",
)
_OVERLAP = Cause(
    "tasks-overlapped",
    "ECS starts a new task while the old one still runs",
    "Set maximum_percent to 100 and lower minimum_healthy_percent.",
)
_REDELIVERED = Cause(
    "redelivered",
    "the job had to wait until its message came round again",
    "Release messages on SIGTERM, and keep the visibility timeout short by extending it while working.",
)
_BACKLOG = Cause("backlog", "the job waited in the queue for a free task", "Run more tasks, or scale out sooner.")
_SLOW = Cause(
    "slow-job", "the work itself took most of the time", "Speed it up, send smaller batches, or allow longer."
)
_NOT_SENT = Cause(
    "nothing-sent",
    "no job was sent for most of that time",
    "Have the producer replaced sooner, or allow a gap that is longer than its period.",
)
_ALARM_SILENT = Cause(
    "alarm-silent",
    "its metric did not breach the threshold for enough periods",
    "Compare the threshold and periods with what the fault does to the metric.",
)
_ALARM_FIRED = Cause(
    "alarm-fired",
    "its metric breached the threshold for enough periods",
    "Mend what it reports, or else widen its threshold or periods.",
)


def broken_expectations(record: Record) -> Iterator[Problem]:
    expect, fleet = record.testbed.expect, _Fleet(record)
    if expect.max_delay is not None:
        yield from _late(fleet, expect.max_delay)
    if expect.max_gap is not None:
        yield from _gaps(fleet, expect.max_gap)
    if expect.watches_services:
        for service, uptime in uptimes(record.events).items():
            yield from _downtime(fleet, service, uptime)
    if expect.max_unserved is not None:
        yield from _unserved(fleet, expect.max_unserved)
    yield from _alarms(fleet)


def why_jobs_waited(record: Record, start: float, end: float) -> tuple[Cause, tuple[Event, ...]]:
    return _Fleet(record).why_too_few(record.testbed.main_service, start, end) or (_BACKLOG, ())


def service_figures(record: Record) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "min_running": it.fewest.running,
            "max_running": it.most.running,
            "downtime_seconds": round(it.downtime, 3),
        }
        for name, it in uptimes(record.events).items()
    }


def stalled_deployments(record: Record) -> Iterator[str]:
    """A deployment that could start no task has tested nothing. One that a drought held back has."""
    untried: dict[str, None] = {}
    for event in record.events:
        match event:
            case ecs_events.DeploymentChanged(state="IN_PROGRESS"):
                untried[event.service] = None
            case (
                ecs_events.DeploymentChanged()
                | ecs_events.TaskChanged(last_status="PROVISIONING")
                | ecs_events.ServiceActed(name="SERVICE_TASK_PLACEMENT_FAILURE")
            ):
                untried.pop(event.service, None)
    for service in untried:
        yield f"The deployment of {service} started no task. Leave it room: see maximum_percent and task protection."


class _Fleet:
    """What the cluster was doing at a given time."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.end = record.events[-1].t

    @cached_property
    def _failures(self) -> dict[str, list[ecs_events.ServiceActed]]:
        found: dict[str, list[ecs_events.ServiceActed]] = {name: [] for name in self.record.testbed.services}
        for event in self.record.events:
            if isinstance(event, ecs_events.ServiceActed) and event.name == "SERVICE_TASK_PLACEMENT_FAILURE":
                found[event.service].append(event)
        return found

    def no_capacity(self, service: str, start: float, end: float) -> tuple[Event, ...]:
        """The first placement failures between two times. A failure is reported a little after the attempt."""
        failures, lag = self._failures[service], self.record.testbed.assume.placement_failure_after
        first = bisect.bisect_left(failures, start, key=lambda event: event.t)
        return tuple(it for it in failures[first : first + 3] if it.t <= end + lag + 1)

    def why_too_few(self, service: str, start: float, end: float) -> tuple[Cause, tuple[Event, ...]] | None:
        if blocked := why_too_few(self.record, service, start, end):
            return blocked
        if not (failures := self.no_capacity(service, start, end)):
            return None
        return standby_took_over(self.record, service, start, end) or (_NO_FALLBACK, failures)

    def rollout(self, service: str, t: float) -> tuple[Event, ...]:
        changes = (it for it in self.record.events if isinstance(it, ecs_events.DeploymentChanged))
        latest = [it for it in changes if it.service == service and it.t <= t][-1:]
        return tuple(it for it in latest if it.state != "COMPLETED")

    def why_it_waited(self, job: Job) -> tuple[Cause, tuple[Event, ...]]:
        leases, done_at = job.leases, self.end if job.done_at is None else job.done_at
        taken_at = leases[0].received.t if leases else self.end
        last_taken_at = max((it.received.t for it in leases if it.received.t <= done_at), default=taken_at)
        spans = {
            _BACKLOG: taken_at - job.sent.t,
            _REDELIVERED: last_taken_at - taken_at,
            _SLOW: done_at - last_taken_at,
        }
        cause = max(spans, key=spans.__getitem__)
        shortage = self.why_too_few(self.record.testbed.main_service, job.sent.t, last_taken_at)
        return shortage if shortage and cause is not _SLOW else (cause, ())


def _late(fleet: _Fleet, limit: float) -> Iterator[Problem]:
    # A job that is gone for good is `lost` or `dead-lettered`, which says more.
    def is_awaited(job: Job) -> bool:
        return job.can_finish and not all(message.gone or message.dead_lettered for message in job.messages)

    jobs = (job for job in fleet.record.ledger.jobs.values() if job.is_done or is_awaited(job))
    delays = [((fleet.end if job.done_at is None else job.done_at) - job.sent.t, job) for job in jobs]
    for delay, job in sorted(delays, key=lambda entry: -entry[0]):
        if delay > limit:
            cause, events = fleet.why_it_waited(job)
            took = f"{'took' if job.is_done else 'was still not done after'} {format_duration(delay)}"
            yield Problem(
                "late", cause, f"{job.id} {took}; max_delay is {format_duration(limit)}", (job,), None, events
            )


def _gaps(fleet: _Fleet, limit: float) -> Iterator[Problem]:
    """Each place in the cycle of `jobs.every` has results of its own. Without one, any job's result counts."""
    by_slot: dict[int | None, list[Job]] = {}
    for job in fleet.record.ledger.jobs.values():
        if job.can_finish and (job.sent.slot is not None or fleet.record.testbed.jobs.every is None):
            by_slot.setdefault(job.sent.slot, []).append(job)
    gaps = []
    for slot, jobs in by_slot.items():
        marks: list[tuple[float, Job | None]] = [(jobs[0].sent.t, None)]
        marks += sorted(((job.done_at, job) for job in jobs if job.done_at is not None), key=lambda mark: mark[0])
        # A result is still due at the end if a job is waiting, or if it is a task that sends them.
        waiting = next((job for job in jobs if not job.is_done and job.sent.t >= marks[-1][0]), None)
        if waiting or any(message.enqueued.task for message in jobs[0].messages):
            marks.append((fleet.end, waiting))
        gaps += [(start, end, slot, job) for (start, _), (end, job) in itertools.pairwise(marks) if end - start > limit]
    for start, end, slot, closer in sorted(gaps, key=lambda gap: gap[0] - gap[1]):
        whose = "No job" if slot is None else f"Job {slot + 1} of the cycle"
        what = f"{whose} had {'a' if slot is None else 'no'} result for {format_duration(end - start)}"
        waited = closer and closer.sent.t - start < end - closer.sent.t
        skipped = (job for job in by_slot[slot] if not job.is_done and start <= job.sent.t < end)
        blamed = closer if waited else next(skipped, None)
        cause, events = fleet.why_it_waited(blamed) if blamed else (_NOT_SENT, ())
        involved = tuple(job for job in (blamed or closer,) if job)
        yield Problem("gap", cause, f"{what}; max_gap is {format_duration(limit)}", involved, None, events)


def _downtime(fleet: _Fleet, service: str, uptime: Uptime) -> Iterator[Problem]:
    expect, is_main = fleet.record.testbed.expect, service == fleet.record.testbed.main_service

    def limit(setting: Any, applies: bool) -> Any:
        return setting.get(service) if isinstance(setting, dict) else setting if applies else None

    def shortfall(what: str, low: ecs_events.ServiceCounted, floor: int) -> Problem:
        back = next((it for it in uptime.counts if it.t > low.t and it.running >= floor), None)
        fell_at = max((it.t for it in uptime.counts if it.t <= low.t and it.running >= floor), default=low.t)
        rollout = fleet.rollout(service, low.t)
        otherwise = _ROLLOUT if rollout else _REPLACEMENT, rollout
        cause, events = fleet.why_too_few(service, fell_at, back.t if back else fleet.end) or otherwise
        cause = _SCALED if low.desired < floor else cause
        return Problem("downtime", cause, what, events=(low, *events, *([back] if back else ())))

    fewest, most = uptime.fewest, uptime.most
    if (floor := limit(expect.min_running, is_main)) is not None and fewest.running < floor:
        yield shortfall(f"{service} fell to {fewest.running} running; min_running is {floor}", fewest, floor)
    if (ceiling := limit(expect.max_running, is_main)) is not None and most.running > ceiling:
        what = f"{service} rose to {most.running} running; max_running is {ceiling}"
        yield Problem("downtime", _SCALED if most.desired > ceiling else _OVERLAP, what, events=(most,))
    if (allowed := limit(expect.max_downtime, True)) is not None and uptime.downtime > allowed:
        what = (
            f"{service} had no task for {format_duration(uptime.downtime)}; max_downtime is {format_duration(allowed)}"
        )
        yield shortfall(what, max(uptime.outages, key=lambda outage: outage.seconds).began, 1)


def _unserved(fleet: _Fleet, limit: float) -> Iterator[Problem]:
    testbed = fleet.record.testbed
    uptime = joint_uptime(fleet.record.events, consumers_of(testbed, testbed.main_service))
    if uptime.downtime > limit:
        longest = max(uptime.outages, key=lambda outage: outage.seconds)
        shortage = fleet.why_too_few(testbed.main_service, longest.began.t, longest.ended_at)
        cause, events = shortage or (_REPLACEMENT, ())
        what = f"The queue had no consumer for {format_duration(uptime.downtime)}"
        yield Problem("downtime", cause, f"{what}; max_unserved is {format_duration(limit)}", events=events)


def _alarms(fleet: _Fleet) -> Iterator[Problem]:
    events = fleet.record.events
    for name, expected in fleet.record.testbed.expect.alarms.items():
        changes = [it for it in events if isinstance(it, ecs_events.AlarmChanged) and it.alarm == name]
        fired = next((change for change in changes if change.state == "ALARM"), None)
        is_blind = lacks_insights(fleet.record.testbed, fleet.record.testbed.alarms[name])
        if expected == "quiet" and fired:
            what = f"{name} fired at {format_duration(fired.t)}, and should have stayed quiet"
            yield Problem("alarm", INSIGHTS_OFF if is_blind else _ALARM_FIRED, what, events=tuple(changes))
        elif expected == "fires" and not fired:
            lows = (it.fewest for it in uptimes(events).values() if it.fewest.running < it.fewest.desired)
            what = f"{name} did not fire in {format_duration(fleet.end)}"
            yield Problem("alarm", INSIGHTS_OFF if is_blind else _ALARM_SILENT, what, events=(*changes, *lows))
