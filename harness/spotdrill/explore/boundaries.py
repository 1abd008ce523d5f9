"""The distinct call boundaries in a history."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from spotdrill.history import events
from spotdrill.history.ledger import Job, Ledger
from spotdrill.history.store import History
from spotdrill.spec.scenario import Phase, Point

_DISTINCT = 3  # a task's first three jobs differ, and so do a job's first three calls of one kind


@dataclass(frozen=True)
class Boundary:
    """The `nth` arrival at a point in one phase, counted as a step counts it."""

    point: Point
    phase: Phase
    nth: int
    jobs_taken: int  # by any task, so far
    is_done: bool  # the call is about finished work
    is_repeat: bool  # which was finished even before this delivery

    @property
    def label(self) -> str:
        return self.point if self.phase == "fresh" else f"{self.point} ({self.phase})"


@dataclass(frozen=True)
class Trace:
    boundaries: list[Boundary]
    equivalent: int  # arrivals for which one of the boundaries stands


def trace(history: History) -> Trace:
    """Of an undisturbed run, every arrival counts. Of any other, those after its first fault."""
    arrivals: dict[tuple[Point, Phase], list[tuple[Boundary, str, frozenset[str]]]] = {}
    for boundary, task, jobs in _arrivals(history):
        arrivals.setdefault((boundary.point, boundary.phase), []).append((boundary, task, jobs))
    distinct = [boundary for same_point in arrivals.values() for boundary in _distinct(same_point)]
    return Trace(distinct, sum(map(len, arrivals.values())) - len(distinct))


def _arrivals(history: History) -> Iterator[tuple[Boundary, str, frozenset[str]]]:
    ledger, counts, taken = Ledger(), Counter[tuple[Point, Phase]](), set[str]()
    is_disturbed = any(isinstance(event, events.FaultFired) for event in history.events)
    for event in history.events:
        ledger.apply(event)
        if not isinstance(event, events.Reached):
            continue
        jobs = [ledger.job_of[id] for id in event.ids if id in ledger.job_of]
        ids = frozenset(job.id for job in jobs)
        taken |= ids
        if ledger.faults or not is_disturbed:
            counts[event.point, event.phase] += 1
            nth, is_done = counts[event.point, event.phase], bool(jobs) and all(job.is_done for job in jobs)
            is_repeat = is_done and all(map(_was_done_before, jobs))
            boundary = Boundary(event.point, event.phase, nth, len(taken), is_done, is_repeat)
            yield boundary, event.task, ids


def _was_done_before(job: Job) -> bool:
    return any(lease.received.t > (job.done_at or 0) for lease in job.leases)


def _distinct(arrivals: list[tuple[Boundary, str, frozenset[str]]]) -> list[Boundary]:
    """The first call for each of a task's first jobs, and the first calls and the last for the first job of all."""
    first, *first_job = arrivals[0]
    if not arrivals[0][2]:  # a start or an empty poll is like any other
        return [first]
    turns = [boundary for boundary, *job in arrivals if job == first_job]
    chosen = {*turns[:_DISTINCT], turns[-1]}
    jobs_of: dict[str, set[frozenset[str]]] = {}
    places: dict[int, Boundary] = {}
    for boundary, task, jobs in arrivals:
        jobs_of.setdefault(task, set()).add(jobs)
        places.setdefault(min(len(jobs_of[task]), _DISTINCT), boundary)
    return sorted(chosen.union(places.values()), key=lambda it: it.nth)
