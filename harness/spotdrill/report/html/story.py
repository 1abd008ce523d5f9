"""A scenario's events as the trace lists them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from spotdrill.checks.timeline import narrate
from spotdrill.history import automation_events, ecs_events, events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Ledger
from spotdrill.report.html.lanes import DIGITS, Lane
from spotdrill.report.html.telling import jobs_of, other_lanes_of, shape_of, words_of
from spotdrill.report.text import printable

_MOST_IN_A_LANE = 2000  # the first and the last
_UNTOLD = {events.Began, events.Ended, events.Jumped, events.JobSent, events.Mentioned, events.Reached}


class Entry(NamedTuple):
    number: int  # its line in history.jsonl
    t: float
    text: str
    shape: str
    lanes: list[int]  # by index. The first is the one that it is most about
    line: int | None = None  # in its task's log


class Story:
    def __init__(self, history: Sequence[Event], ledger: Ledger, lanes: Sequence[Lane], cited: Collection[int]) -> None:
        """`cited` are the lines that findings link to. They are never left out."""
        self._history, self._ledger, self._cited = history, ledger, cited
        self._jobs = {lane.name: index for index, lane in enumerate(lanes) if lane.group == "job"}
        self._others = {(lane.group, lane.name): index for index, lane in enumerate(lanes) if lane.group != "job"}
        self._functions: dict[int, str] = {}
        self._stopping: set[str] = set()

    def entries(self) -> list[Entry]:
        by_lane = defaultdict[int | None, list[Entry]](list)
        for number, event in enumerate(self._history, 1):
            is_routine = type(event) in _UNTOLD or (type(event) is events.Replied and event.outcome == "delivered")
            if (not is_routine or number in self._cited) and (entry := self._entry(number, event)):
                by_lane[entry.lanes[0] if entry.lanes else None].append(entry)
        return sorted(entry for entries in by_lane.values() for entry in self._within_limit(entries))

    def _entry(self, number: int, event: Event) -> Entry | None:
        is_cited = number in self._cited
        jobs = jobs_of(event, self._ledger)
        lanes = [self._jobs[job] for job in jobs if job in self._jobs]
        if jobs and not (lanes or is_cited or isinstance(event, events.FaultFired)):
            return None
        if isinstance(event, automation_events.Invoked):
            self._functions[event.invocation] = event.function
        if isinstance(event, ecs_events.TaskChanged):  # of a task's many changes, only the order to stop is news
            if event.desired_status != "STOPPED" or event.task in self._stopping:
                return None
            self._stopping.add(event.task)
        elif isinstance(event, events.TaskEnded):
            self._stopping.add(event.task)
        if not (text := words_of(event, self._ledger) or (is_cited and narrate(event, self._ledger))):
            return None
        lanes += (self._others[key] for key in other_lanes_of(event, self._functions) if key in self._others)
        line = event.line if isinstance(event, events.Evidence) else None
        return Entry(number, round(event.t, DIGITS), printable(text), shape_of(event), lanes, line)

    def _within_limit(self, entries: list[Entry]) -> Iterator[Entry]:
        half = _MOST_IN_A_LANE // 2
        middle = entries[half:-half]
        left_out = [entry for entry in middle if entry.number not in self._cited]
        if not left_out:
            yield from entries
            return
        yield from (*entries[:half], *(entry for entry in middle if entry.number in self._cited), *entries[-half:])
        first, last = left_out[0], left_out[-1]
        text = f"{len(left_out):,} more events of this lane are only in history.jsonl, up to its line {last.number}"
        yield Entry(first.number, first.t, text, "cut", first.lanes[:1])
