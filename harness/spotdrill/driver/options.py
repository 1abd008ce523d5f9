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
