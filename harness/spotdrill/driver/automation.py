"""Wires the team's rules, functions, state machines and schedules to a scenario."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spotdrill.driver.drill import Drill


async def attach(drill: "Drill", cleanup: AsyncExitStack) -> None:
    """Called after the fleet is attached, just before the first tasks are placed."""
