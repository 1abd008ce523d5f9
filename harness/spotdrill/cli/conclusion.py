"""How every command that gives a verdict ends."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from spotdrill.report.digest import Digest


def conclude(digest: "Digest", seconds: float | None, folder: Path | None) -> NoReturn:
    from spotdrill.checks.result import EXIT_STATUS
    from spotdrill.report import terminal
    from spotdrill.report.markdown import add_to_step_summary

    for line in terminal.conclusion(digest, seconds, folder):
        terminal.say(line)
    add_to_step_summary(digest)
    raise SystemExit(EXIT_STATUS[digest.verdict])
