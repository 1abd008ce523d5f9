"""`simulation.html`: each scenario's answer, its table, and charts that page.js draws from the data beside them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

from spotdrill import __version__
from spotdrill.report.html.document import Page
from spotdrill.report.html.markup import add, add_badge, add_facts, add_prose
from spotdrill.simulate import table
from spotdrill.simulate.course import Course
from spotdrill.simulate.decision import Decision
from spotdrill.simulate.outcome import Outcome
from spotdrill.simulate.study import Study
from spotdrill.spec.values import format_duration

_ASSETS = Path(__file__).with_name("assets")
_MINOR_COLUMNS = ("highest cost", "worst downtime")  # left out on a phone, where each run's figures still show them


def page(study: Study, courses: Sequence[Course]) -> bytes:
    """`courses` has one for each outcome. Only those of each set-up's worst run are drawn."""
    document = Page("Simulation", [_ASSETS / "page.css"], [_ASSETS / name for name in ("course.js", "page.js")])
    main = add(document.body, "main")
    heading = add(main, "h1")
    add_badge(heading, study.verdict)
    add(heading, "span", "Simulation")
    seeds = sorted({run.seed for run in study.outcomes})
    facts = {
        "Testbed": ", ".join(dict.fromkeys(run.file for run in study.outcomes)),
        "Seed" if len(seeds) == 1 else "Seeds": " to ".join(map(str, dict.fromkeys((seeds[0], seeds[-1])))),
        "Runs": f"{len(study.outcomes):,}",
        "spotdrill": __version__,
        "Made": f"{datetime.now().astimezone():%d %b %Y, %H:%M %Z}",
    }
    add_facts(main, facts)
    add(main, "p.callout.warn", id="lost-link", hidden="")
    for limit in dict.fromkeys(limit for run in study.outcomes for limit in run.limits):
        add_prose(main, "p.callout.warn.limit", f"Not checked: {limit}")
    for decision in study.decisions:
        _add_scenario(add(main, "section.scenario" + ".sweep" * study.is_sweep), study, decision)
    shown = [setup.worst_run for decision in study.decisions for setup in decision.setups]
    runs = {number: _drawn(study.outcomes[number], courses[number]) for number in shown}
    document.add_data({"decisions": study.decisions, "runs": runs}, id="data")
    return document.finish()


def _drawn(run: Outcome, course: Course) -> dict[str, object]:
    start = datetime.fromisoformat(run.start)
    wall = start.replace(tzinfo=UTC).timestamp()  # the script prints dates in UTC, so they come out as the scenario's
    return {"start": wall, "zone": start.tzname(), "seconds": run.clock_seconds, "course": course}


def _add_scenario(section: Element, study: Study, decision: Decision) -> None:
    runs = study.runs_of(decision)
    start, length = datetime.fromisoformat(runs[0].start), format_duration(max(run.clock_seconds for run in runs))
    add(section, "h2", f"{decision.name}: {length} from {start:%a %d %b %Y, %H:%M %Z}")
    if answer := study.answer(decision):
        add(section, f"p.callout.answer.{'pass' if decision.cheapest else 'fail'}", answer)
    for note in decision.notes:
        add_prose(section, "p.callout.warn" if "turns on `" in note else "p.dim", note)
    if len(decision.setups) > 1:
        add(section, "figure.choice")
    if study.is_sweep or len(decision.setups) > 1:
        _add_setups(add(add(section, "div.scroller"), "table.ruled.setups"), decision)
    for note in table.price_notes(runs):
        add(section, "p.dim", note)
    for number, setup in enumerate(decision.setups, 1):
        run = study.outcomes[setup.worst_run]
        article = add(section, "article.run", id=f"run-{setup.worst_run}")
        title = add(article, "h3")
        add_badge(title, run.verdict)
        add(title, "span", f"{number}. {setup.label}" if len(decision.setups) > 1 else setup.label)
        if study.is_sweep:
            conditions = (f"{key}={value}" for key, value in run.settings.items() if key not in setup.settings)
            add(article, "p.dim", ", ".join([f"The worst of its {setup.runs} runs: seed {run.seed}", *conditions]))
        _add_problems(article, run, study.again(run))
        add(article, "div.course")
        if study.is_sweep:
            _add_figures(article, [run])
    if not study.is_sweep:
        _add_figures(section, runs)


def _add_setups(grid: Element, decision: Decision) -> None:
    names, *rows = table.setup_rows(decision.setups)
    classes = [".wide" if name in _MINOR_COLUMNS else "" for name in names]
    if all(setup.worst_wait_seconds is None for setup in decision.setups):
        classes[-2:] = classes[:-3:-1]
    head = add(grid, "tr")
    for name, style in zip(["#", *names], ["", *classes], strict=True):
        add(head, f"th{style}", name.replace("_", "_\u200b"))
    for number, (setup, cells) in enumerate(zip(decision.setups, rows, strict=True), 1):
        row = add(grid, f"tr.{setup.verdict}{'.cheapest' * (setup is decision.cheapest)}")
        add(add(row, "td"), "a", str(number), href=f"#run-{setup.worst_run}")
        for name, cell, style in zip(names, cells, classes, strict=True):
            add(row, f"td{style}{'.passes' * (name == 'passed')}{'.figure' * (name in table.SETUP_FIGURES)}", cell)


def _add_figures(parent: Element, runs: Sequence[Outcome]) -> None:
    grid = add(add(parent, "div.scroller"), "table.ruled.figures")
    for number, (label, *cells) in enumerate(table.rows(runs)):
        row = add(grid, "tr")
        add(row, "th.dim" if cells else "th", label, **({} if cells else {"colspan": str(len(runs) + 1)}))
        for cell in cells:
            add(row, "td" if number else "th", cell)


def _add_problems(article: Element, run: Outcome, again: str) -> None:
    for finding in run.findings:
        box = add(article, f"div.callout.finding.{finding.severity}")
        add(add(box, "p"), "strong", f"{finding.kind}: {finding.what}.")
        add_prose(box, "p", f"Cause: {finding.cause}.")
        add_prose(box, "p", f"Fix: {finding.fix}")
    for reason in run.reasons:
        add_prose(article, "p.callout.warn", reason)
    if again:
        add(article, "pre.again", again)
