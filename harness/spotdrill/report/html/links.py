"""Links from the overview into a scenario's trace."""

from collections.abc import Collection
from urllib.parse import urlencode
from xml.etree.ElementTree import Element

from spotdrill.checks.result import Finding, ScenarioResult
from spotdrill.report.html.markup import add


def lane_of(finding: Finding) -> str | None:
    return next(iter((*finding.jobs, *finding.tasks)), None)


class Links:
    def __init__(self, traced: Collection[str]) -> None:
        """`traced` names the scenarios whose traces the page holds."""
        self._traced = traced

    def add(
        self,
        parent: Element,
        scenario: ScenarioResult,
        finding: Finding | None = None,
        text: str = "",
        event: int | None = None,
    ) -> Element:
        """Plain text where there is no trace. `event` is a line of the history."""
        link = add(parent, "a", text or scenario.name)
        link.tail = " "
        if self.can_open(scenario):
            place = {"scenario": scenario.name, "lane": finding and lane_of(finding), "event": event}
            link.set("href", "#" + urlencode({key: value for key, value in place.items() if value}, errors="replace"))
        return link

    def can_open(self, scenario: ScenarioResult) -> bool:
        return scenario.name in self._traced
