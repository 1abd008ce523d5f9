"""The timeline's lanes: one for each task, job, alarm, service and handler, and those of the scenario itself."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeVar, cast

import msgspec

from spotdrill.checks.result import Finding
from spotdrill.history import automation_events, ecs_events, events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Job, Ledger
from spotdrill.report.coverage import counted
from spotdrill.report.html.spans import Span, alarm_spans, drought_span, job_spans, task_spans
from spotdrill.report.text import printable

Group = Literal["scenario", "service", "alarm", "function", "machine", "task", "job"]
E = TypeVar("E", bound=Event)

PLACEMENT_FAILURE = "SERVICE_TASK_PLACEMENT_FAILURE"
FAULTS, SPOT = "faults", "Spot capacity"
DIGITS = 6  # of a time in the page: enough to keep a delete apart from the work before it


class Lane(msgspec.Struct, omit_defaults=True):
    group: Group
    name: str
    spans: list[Span]
    note: str = ""
    findings: Sequence[str] = ()
    failed: bool = False


class Lanes:
    def __init__(self, history: Sequence[Event], ledger: Ledger, findings: Sequence[Finding]) -> None:
        self._ledger, self._end = ledger, history[-1].t
        self._events = defaultdict[type[Event], list[Event]](list)
        for event in history:
            self._events[type(event)].append(event)
        self.changes = defaultdict[str, list[ecs_events.TaskChanged]](list)
        for change in self._all(ecs_events.TaskChanged):
            self.changes[change.task].append(change)
        self._findings = defaultdict[str, dict[str, None]](dict)
        self._failed: set[str] = set()
        for finding in findings:
            for name in (*finding.jobs, *finding.tasks):
                self._findings[name][finding.kind] = None
            self._failed.update((*finding.jobs, *finding.tasks) if finding.severity == "fail" else ())
        self._examples = {name for finding in findings for name in finding.jobs[:1]}

    def all(self, most_jobs: int) -> list[Lane]:
        return [*self._scenario(), *self._alarms(), *self._handlers(), *self._tasks(), *self._jobs(most_jobs)]

    def _all(self, kind: type[E]) -> list[E]:
        return cast(list[E], self._events[kind])

    def _scenario(self) -> Iterator[Lane]:
        if self._ledger.faults or self._ledger.missed:
            yield self._lane("scenario", FAULTS, ())
        if droughts := self._all(ecs_events.DroughtBegan):
            yield self._lane("scenario", SPOT, (drought_span(began, self._end) for began in droughts))
        refusals = [act for act in self._all(ecs_events.ServiceActed) if act.name == PLACEMENT_FAILURE]
        failures = Counter(act.service for act in refusals)
        scaled = (step.service for step in self._all(ecs_events.Scaled))
        deployed = (change.service for change in self._all(ecs_events.DeploymentChanged))
        for service in dict.fromkeys((*failures, *scaled, *deployed)):
            note = counted(failures[service], "failed placement") if service in failures else ""
            yield self._lane("service", service, (), note)

    def _alarms(self) -> Iterator[Lane]:
        changes = self._all(ecs_events.AlarmChanged)
        declared = (name for began in self._all(events.Began) for name in began.testbed.get("alarms", ()))
        for name in dict.fromkeys((*declared, *(change.alarm for change in changes))):
            own = [change for change in changes if change.alarm == name]
            yield self._lane("alarm", name, alarm_spans(own, self._end))

    def _handlers(self) -> Iterator[Lane]:
        returns = {ended.invocation: ended.t for ended in self._all(automation_events.InvocationEnded)}
        ends = {ended.execution: ended.t for ended in self._all(automation_events.ExecutionEnded)}
        runs = defaultdict[tuple[Group, str], list[Span]](list)
        for call in self._all(automation_events.Invoked):
            runs["function", call.function].append(Span(call.t, returns.get(call.invocation, self._end), "running"))
        for start in self._all(automation_events.ExecutionStarted):
            runs["machine", start.machine].append(Span(start.t, ends.get(start.execution, self._end), "running"))
        for (group, name), spans in sorted(runs.items()):
            yield self._lane(group, name, spans, counted(len(spans), "run"))

    def _tasks(self) -> Iterator[Lane]:
        callers = [name for name, task in self._ledger.tasks.items() if task.started or task.leases]
        for name in dict.fromkeys([*self.changes, *callers]):
            changes = self.changes.get(name, [])
            note = f"{changes[0].provider}, {changes[0].zone}" if changes else ""
            yield self._lane("task", name, task_spans(self._ledger.task(name), changes, self._end), note)

    def _jobs(self, most: int) -> Iterator[Lane]:
        """Those that a reader will look for come first, so that they are never the ones left out."""

        def interest(job: Job) -> tuple[bool, ...]:
            named = job.id in self._examples, job.id in self._failed, job.id in self._findings
            return *named, not job.is_done, len(job.leases) > 1

        for job in heapq.nlargest(most, self._ledger.jobs.values(), key=interest):
            items = f"{len(job.units) - len(job.missing)} of {len(job.units)} items done" if job.sent.items else ""
            kind = "" if job.sent.kind == "healthy" else job.sent.kind
            yield self._lane("job", job.id, job_spans(job, self._end), ", ".join(filter(None, (kind, items))))

    def _lane(self, group: Group, name: str, spans: Iterable[Span], note: str = "") -> Lane:
        rounded = [Span(round(start, DIGITS), round(end, DIGITS), state, detail) for start, end, state, detail in spans]
        blamed = name if group in ("task", "job") else ""
        return Lane(
            group, name, rounded, printable(note), tuple(self._findings.get(blamed, ())), blamed in self._failed
        )
