"""How a simulation went over time, in the form that its page draws."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from spotdrill.checks.uptime import uptimes
from spotdrill.history import ecs_events
from spotdrill.history.event import Event

SLICES = 360

Span = tuple[float, float]  # a start and an end
_Point = tuple[float, float]  # a time and a value


class ServiceCourse(msgspec.Struct):
    # Means, for each slice of the time.
    spot: list[float]
    on_demand: list[float]
    desired: list[float]
    # Exact, so that five minutes still show in half a year.
    on_demand_spells: list[Span]
    outages: list[Span]


class Course(msgspec.Struct):
    droughts: list[Span]
    services: dict[str, ServiceCourse]
    alarms: dict[str, list[Span]]  # in ALARM
    backlog: list[int]  # the most in each slice


def course_of(events: Sequence[Event], depths: Sequence[_Point]) -> Course:
    end = events[-1].t
    steps: defaultdict[tuple[str, str], list[_Point]] = defaultdict(lambda: [(0, 0)])
    alarms: defaultdict[str, list[_Point]] = defaultdict(list)
    running: set[str] = set()
    droughts: list[Span] = []
    for event in events:
        if isinstance(event, ecs_events.TaskChanged):
            if (event.last_status, event.task in running) in (("RUNNING", False), ("DEPROVISIONING", True)):
                running ^= {event.task}
                counts = steps[event.service, event.provider]
                counts.append((event.t, counts[-1][1] + (1 if event.task in running else -1)))
        elif isinstance(event, ecs_events.ServiceCounted):
            if event.desired != (counts := steps[event.service, "desired"])[-1][1]:
                counts.append((event.t, event.desired))
        elif isinstance(event, ecs_events.AlarmChanged):
            alarms[event.alarm].append((event.t, event.state == "ALARM"))
        elif isinstance(event, ecs_events.DroughtBegan):
            droughts.append((event.t, end if event.seconds is None else min(event.t + event.seconds, end)))
    services = {
        name: ServiceCourse(
            _means(steps[name, "FARGATE_SPOT"], end),
            _means(steps[name, "FARGATE"], end),
            _means(steps[name, "desired"], end),
            _spans(steps[name, "FARGATE"], end),
            _rounded((outage.began.t, outage.ended_at) for outage in uptime.outages),
        )
        for name, uptime in uptimes(events).items()
    }
    in_alarm = {name: spans for name, changes in alarms.items() if (spans := _spans(changes, end))}
    return Course(_rounded(droughts), services, in_alarm, _peaks(depths, end))


def _rounded(spans: Iterable[Span]) -> list[Span]:
    return [(round(start, 1), round(end, 1)) for start, end in spans if end > start]


def _spans(steps: Sequence[_Point], end: float) -> list[Span]:
    """The times in which a value was above 0."""
    changes = [next(run) for _, run in itertools.groupby(steps, lambda step: step[1] > 0)]
    return _rounded((start, stop) for (start, value), (stop, _) in itertools.pairwise([*changes, (end, 0)]) if value)


def _means(steps: Sequence[_Point], end: float) -> list[float]:
    totals, width = [0.0] * SLICES, end / SLICES or 1
    for (start, value), (stop, _) in itertools.pairwise([*steps, (end, 0)]):
        if stop > start:
            for at in range(int(start / width), min(int(stop / width) + 1, SLICES)):
                totals[at] += value * (min(stop, (at + 1) * width) - max(start, at * width))
    return [round(total / width, 2) for total in totals]


def _peaks(points: Sequence[_Point], end: float) -> list[int]:
    """The value changes evenly from one point to the next."""
    peaks, width = [0.0] * (SLICES + 1), end / SLICES or 1
    for (start, first), (stop, last) in itertools.pairwise(points):
        final = int(stop / width)
        peaks[final] = max(peaks[final], last)
        for at in range(int(start / width) + 1, final + 1):
            edge = first + (last - first) * (at * width - start) / (stop - start)
            peaks[at - 1], peaks[at] = max(peaks[at - 1], edge), max(peaks[at], edge)
    return [round(peak) for peak in (*peaks[: SLICES - 1], max(peaks[SLICES - 1 :]))]
