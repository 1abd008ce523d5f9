"""`report.html`. Python writes the overview, and the scripts in `assets` show one scenario's trace at a time."""

from pathlib import Path

from spotdrill.report.digest import Digest, tally, worst_first
from spotdrill.report.html.document import Page
from spotdrill.report.html.overview import add_overview
from spotdrill.report.html.picture import pictures_of

_ASSETS = Path(__file__).with_name("assets")
_STYLES = ("overview", "trace", "timeline")
_SCRIPTS = (
    "address",
    "trace",
    "scale",
    "charts",
    "lanes",
    "timeline",
    "list",
    "events",
    "logs",
    "moment",
    "viewer",
    "main",
)


def page(digest: Digest, seed: int, folder: Path) -> bytes:
    """`folder` is where the page will be saved."""
    report = Page(
        f"{digest.verdict.upper()}: {tally(digest.scenarios)}",
        [_ASSETS / f"{name}.css" for name in _STYLES],
        [_ASSETS / f"{name}.js" for name in _SCRIPTS],
    )
    traced = set()
    ran = [scenario for scenario in worst_first(digest.scenarios) if scenario.verdict != "skipped"]
    for scenario, picture in pictures_of([scenario for scenario in ran if scenario.name in digest.outlines]):
        report.add_data(picture, data_name=scenario.name, data_verdict=scenario.verdict)
        traced.add(scenario.name)
    add_overview(report.body, digest, seed, folder, traced)
    return report.finish()
