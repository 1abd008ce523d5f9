"""All that the page's script needs to draw one scenario."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from spotdrill.checks.result import ScenarioResult
from spotdrill.errors import SpecError
from spotdrill.history import events
from spotdrill.history.event import Event
from spotdrill.history.ledger import Ledger
from spotdrill.history.store import read_history
from spotdrill.report.html.charts import Chart, queue_charts, service_charts
from spotdrill.report.html.lanes import Lane, Lanes
from spotdrill.report.html.logs import Log, read_logs

# A page's scenarios share these, so that it opens at once however large the run.
_JOB_LANES = 20_000
_LOG_CHARACTERS = 4_000_000
_FEWEST_JOB_LANES = 20
_ONE_SKIP_SECONDS = 0.05  # jumps with no more than an idle poll between them
_FEW_JOBS = 20  # whose lanes show the queue's depth well enough


class Picture(msgspec.Struct):
    end: float
    skips: list[tuple[float, float]]
    faults: list[float]
    overview: Lane
    charts: list[Chart]
    alarms: list[Lane]
    tasks: list[Lane]
    jobs: list[Lane]
    job_count: int
    logs: dict[str, Log]


def picture_of(scenario: ScenarioResult, folder: Path, share: float) -> Picture | None:
    """None where there is no history to draw, which the scenario's verdict already says."""
    try:
        history = read_history(folder / "history.jsonl").events
        ledger = Ledger(history=history)
    except (SpecError, KeyError):
        return None
    if not ledger.tasks and not ledger.jobs:
        return None
    end, lanes = history[-1].t, Lanes(history, ledger, scenario.findings)
    alarms, jobs = list(lanes.alarms()), list(lanes.jobs(max(int(_JOB_LANES * share), _FEWEST_JOB_LANES)))
    services = list(service_charts(history, ledger, lanes.changes))
    is_fleet = alarms or len(services) > 1 or any(count > 1 for it in services for _, count in it.desired)
    charts = [*services, *queue_charts(ledger, end)] if is_fleet or len(ledger.jobs) > _FEW_JOBS else []
    linked: dict[str, list[int]] = {}
    for mark in (mark for job in jobs for mark in job.marks):
        if mark.task and mark.line:
            linked.setdefault(mark.task, []).append(mark.line)
    logs = read_logs(folder / "logs", linked, int(_LOG_CHARACTERS * share))
    faults, tasks = [it.t for it in ledger.faults], list(lanes.tasks())
    return Picture(end, _skips(history), faults, lanes.overview(), charts, alarms, tasks, jobs, len(ledger.jobs), logs)


def _skips(history: Sequence[Event]) -> list[tuple[float, float]]:
    skips: list[tuple[float, float]] = []
    for event in history:
        if isinstance(event, events.Jumped):
            start = event.t - event.seconds
            if skips and start - skips[-1][1] < _ONE_SKIP_SECONDS:
                start, _ = skips.pop()
            skips.append((round(start, 3), round(event.t, 3)))
    return skips
