"""The ECS cluster that a testbed's services run in."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from spotdrill.spec.values import Model, Name, Text


def zone_letter(zone: str) -> str:
    """`a`, from `a` or `us-east-1a`."""
    if not re.fullmatch(r"([a-z]+(-[a-z]+)+-\d+)?[a-z]", zone):
        raise ValueError(f"is {zone!r}, which is not a zone. Write it like a or us-east-1a")
    return zone[-1]


class ClusterSettings(Model):
    name: Name = "spotdrill"
    """As the API knows it."""
    zones: tuple[Annotated[Text, AfterValidator(zone_letter)], ...] = Field(("a", "b", "c"), min_length=1)
    """Where tasks are placed."""
    container_insights: bool = True
    """Without it, task counts are not published."""

    def zone_names(self, region: str) -> list[str]:
        return [region + letter for letter in dict.fromkeys(self.zones)]

    def find_zone(self, region: str, text: str) -> str | None:
        return next((zone for zone in self.zone_names(region) if text in (zone, zone[-1])), None)
