"""How every command that gives a verdict ends."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from spotdrill.errors import TestbedError

if TYPE_CHECKING:
    from spotdrill.report.digest import Digest


def conclude(digest: "Digest", seconds: float | None, folder: Path | None) -> NoReturn:
    from spotdrill.checks.result import EXIT_STATUS
    from spotdrill.report import terminal
    from spotdrill.report.folder import remove_reports
    from spotdrill.report.markdown import add_to_step_summary

    for line in terminal.conclusion(digest, seconds, folder):
        terminal.say(line)
    try:
        add_to_step_summary(digest)
    except TestbedError:
        if folder and digest.verdict == "pass":  # the command ends as broken, and no file may say otherwise
            remove_reports(folder)
        raise
    raise SystemExit(EXIT_STATUS[digest.verdict])
