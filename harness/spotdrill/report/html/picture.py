"""All that the page's scripts need to show one scenario's trace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import SpecError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Ledger
from spotdrill.history.log_times import Stamp
from spotdrill.history.store import read_history
from spotdrill.report.digest import kind_of
from spotdrill.report.html.charts import Chart, queue_charts, service_charts
from spotdrill.report.html.lanes import DIGITS, Lane, Lanes
from spotdrill.report.html.links import lane_of
from spotdrill.report.html.logs import Log, read_logs
from spotdrill.report.html.story import Entry, Story
from spotdrill.report.text import printable

# A page's scenarios share these, so that it opens at once however large the run.
_JOB_LANES = 20_000
_LOG_CHARACTERS = 4_000_000
_FEWEST_JOB_LANES = 20
_WEIGHT_OF_A_FAILURE = 10  # against a pass, whose trace few will read
_ONE_SKIP_SECONDS = 0.05  # jumps with no more than an idle poll between them
_FEW_JOBS = 20  # whose lanes show the queue's depth well enough


class Headline(msgspec.Struct):
    tone: str
    text: str
    lane: str | None = None
    event: int | None = None  # for a finding about no job or task


class Picture(msgspec.Struct):
    description: str
    headlines: list[Headline]
    epoch: float
    end: float
    skips: list[tuple[float, float]]
    charts: list[Chart]
    lanes: list[Lane]
    entries: list[Entry]
    job_count: int
    logs: dict[str, Log]


def pictures_of(scenarios: Sequence[ScenarioResult]) -> Iterator[tuple[ScenarioResult, Picture]]:
    """Of those that have a history to draw. For any other, its verdict already says why there is none."""
    weights = [1 if scenario.verdict == "pass" else _WEIGHT_OF_A_FAILURE for scenario in scenarios]
    jobs = sum(scenario.jobs * weight for scenario, weight in zip(scenarios, weights, strict=True))
    for scenario, weight in zip(scenarios, weights, strict=True):
        job_lanes = max(_JOB_LANES * scenario.jobs * weight // jobs if scenario.jobs else 0, _FEWEST_JOB_LANES)
        if picture := _picture(scenario, job_lanes, _LOG_CHARACTERS * weight // sum(weights)):
            yield scenario, picture


def _picture(scenario: ScenarioResult, job_lanes: int, log_characters: int) -> Picture | None:
    folder = Path(scenario.folder)
    try:
        saved = read_history(folder / "history.jsonl")
        ledger = Ledger(history=saved.events)
    except (SpecError, KeyError):
        return None
    if not saved.began or not (ledger.tasks or ledger.jobs):
        return None
    history, end = saved.events, saved.events[-1].t
    drawn = Lanes(history, ledger, scenario.findings)
    lanes = drawn.all(job_lanes)
    cited = {moment.event + 1 for finding in scenario.findings for moment in finding.timeline}
    entries = Story(history, ledger, lanes, cited).entries()
    services = list(service_charts(history, ledger, drawn.changes))
    is_fleet = len(services) > 1 or any(count > 1 for chart in services for _, count in chart.desired)
    has_charts = is_fleet or len(ledger.jobs) > _FEW_JOBS or any(lane.group == "alarm" for lane in lanes)
    turns = [*sorted(cited), *(entry.number for entry in entries if entry.shape == "strike")]
    return Picture(
        printable(str(saved.began.scenario.get("description", ""))),
        list(_headlines(scenario)),
        saved.began.epoch,
        round(end, DIGITS),
        _skips(history),
        [*services, *queue_charts(ledger, end)] if has_charts else [],
        lanes,
        entries,
        len(ledger.jobs),
        read_logs(folder / "logs", _linked_lines(history, entries), turns, log_characters),
    )


def _headlines(scenario: ScenarioResult) -> Iterator[Headline]:
    for finding in sorted(scenario.findings, key=lambda finding: ("fail", "warn", "note").index(finding.severity)):
        lane = lane_of(finding)
        event = finding.timeline[0].event + 1 if finding.timeline and not lane else None
        yield Headline(finding.severity, printable(f"{kind_of(finding)}: {finding.what}"), lane, event)
    yield from (Headline("inconclusive", printable(reason)) for reason in scenario.reasons)


def _linked_lines(history: Sequence[Event], entries: Sequence[Entry]) -> dict[str, list[Stamp]]:
    linked = defaultdict[str, list[Stamp]](list)
    for entry in entries:
        if entry.line and isinstance(event := history[entry.number - 1], events.Evidence) and event.task:
            linked[event.task].append(Stamp(event.task, entry.line, entry.t, entry.number - 1))
    return linked


def _skips(history: Sequence[Event]) -> list[tuple[float, float]]:
    skips: list[tuple[float, float]] = []
    for event in history:
        if isinstance(event, events.Jumped):
            start = event.t - event.seconds
            if skips and start - skips[-1][1] < _ONE_SKIP_SECONDS:
                start, _ = skips.pop()
            skips.append((round(start, 3), round(event.t, 3)))
    return skips
