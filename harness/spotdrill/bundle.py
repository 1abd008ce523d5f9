"""Where the files that ship with spotdrill are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def bundled(folder: Literal["chaos", "compose", "workers"]) -> Path:
    """Inside the package in a wheel; at the top level in a checkout."""
    packaged = _PACKAGE / "bundled" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / folder
