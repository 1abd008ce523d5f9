"""How a run is carried out, as opposed to what it tests."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Options:
    out: Path
    seed: int
    runtime: Literal["process", "docker"] | None = None  # by default, what the testbed implies
    backend: str | None = None  # `embedded`, `localstack` or a URL
    real_time: bool = False
    repeat: int = 1
    traces: bool = False  # record each arrival at a point, for an exploration to aim at


def run_folders(scenario: Path, repeat: int) -> list[Path]:
    """Where each run of a scenario keeps its files."""
    return [scenario, *(scenario / f"run-{number}" for number in range(2, repeat + 1))]
